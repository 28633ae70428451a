package syntax

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// Site is a place in a file that the preprocessor either passes or skips.
type Site struct {
	*File
	Token int
}

// At returns the site of a token.
func (t *File) At(token int) Site { return Site{t, token} }

// SiteOf returns the last site at or before a token. No conditional lies between them.
func (t *File) SiteOf(token int) Site {
	return Site{t, t.Sites[max(sort.SearchInts(t.Sites, token+1)-1, 0)]}
}

// Inside returns the first site of a branch.
func (t *File) Inside(b *Branch) Site { return Site{t, t.Units[b.Head].End} }

// Before returns the site at which a branch's group is evaluated.
func (t *File) Before(b *Branch) Site { return Site{t, t.Units[b.Group()[0].Head].First} }

// Unit returns the one that holds the site.
func (s Site) Unit() *Unit { return s.UnitOf(s.Token) }

// Line counts from 1.
func (s Site) Line() int {
	if s.Token < len(s.Tokens) {
		return s.Tokens[s.Token].Line
	}
	return len(model.SplitLines(s.Src)) + 1
}

// Offset is where the site is in Src.
func (s Site) Offset() int {
	if s.Token < len(s.Tokens) {
		return s.Tokens[s.Token].Offset
	}
	return len(s.Src)
}

// Mentions finds a name in some texts: as an identifier, or as all that a string or a mangled name in it says.
// It leaves out what is under #if 0.
func Mentions(texts []*File, name string) (found []Site) {
	quoted := regexp.MustCompile(`^\w*["'](?:\w+::)*` + regexp.QuoteMeta(name) + `["'<]|_Z\w*\d` + regexp.QuoteMeta(name))
	for _, t := range texts {
		for i, token := range t.Tokens {
			named := token.Kind == cpp.Identifier && token.Is(name) || token.Kind != cpp.Identifier && len(token.Raw) > len(name) && quoted.Match(token.Raw)
			if at := (Site{t, i}); named && !at.IsDisabled() {
				found = append(found, at)
			}
		}
	}
	return found
}

// IsDisabled reports whether a site is under #if 0, or in the #else of #if 1.
func (s Site) IsDisabled() bool {
	condition := func(b *Branch) string { return s.Spell(s.Units[b.Head].First+1, s.Units[b.Head].End) }
	for b := s.Unit().Branch; b != nil; b = b.Parent {
		if condition(b) == "if 0" || b.Previous != nil && condition(b.Group()[0]) == "if 1" {
			return true
		}
	}
	return false
}

// Is reports whether the token at an offset from a site is one of some words.
func (s Site) Is(offset int, words ...string) bool {
	i := s.Token + offset
	return i >= 0 && i < len(s.Tokens) && slices.ContainsFunc(words, s.Tokens[i].Is)
}

// Statement returns the tokens around a site, up to a semicolon, a brace or the edge of a directive.
func (s Site) Statement() Span {
	u, around := s.Unit(), Span{s.Token, s.Token}
	inside := func(i int) bool {
		return i >= 0 && i < len(s.Tokens) && !EndsStatement(s.Tokens[i]) && (s.UnitOf(i) == u || u.Directive == "" && s.UnitOf(i).Directive == "")
	}
	for inside(around.First - 1) {
		around.First--
	}
	for inside(around.End) {
		around.End++
	}
	return around
}

// Follows reports whether an identifier earlier in a site's statement holds one of some strings.
func (s Site) Follows(parts ...string) bool {
	return slices.ContainsFunc(s.Identifiers(s.Statement().First, s.Token), func(name string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	})
}

// Declares reports whether the name at a site is being declared: a type or a qualifier comes before it.
func (s Site) Declares() bool {
	if s.Token == 0 || s.Tokens[s.Token].Kind != cpp.Identifier || s.Is(-1, "return", "else", "do") {
		return false
	}
	if u := s.Unit(); u.Directive != "" && s.Token <= u.First+3 {
		return s.Token == u.First+2 // A macro's name comes before its first word.
	} else if s.Token == u.First && s.UnitOf(s.Token-1).Directive != "" {
		return false
	}
	return s.Tokens[s.Token-1].Kind == cpp.Identifier || s.Follows("__global__") || s.Is(-1, "*", "&", ">") && s.Is(1, "(") && !s.Follows("return") && s.Enclosing() == nil
}

// Enclosing returns the function or macro in whose body a site is, or nil.
func (s Site) Enclosing() *Declaration {
	for _, d := range s.Holders() {
		if s.Unit().Directive != "" || d.BodySite.File != nil && d.BodySite.Token <= s.Token {
			return d
		}
	}
	return nil
}

// Partner returns the token that pairs with a parenthesis or a brace, or one past the file's edge.
func (t *File) Partner(token int) int {
	own := t.Tokens[token].Text()
	other, step := map[string]string{"(": ")", "{": "}", ")": "(", "}": "{"}[own], 1
	if own == ")" || own == "}" {
		step = -1
	}
	for depth := 0; token >= 0 && token < len(t.Tokens); token += step {
		if t.Tokens[token].Is(own) {
			depth++
		} else if t.Tokens[token].Is(other) {
			depth--
		}
		if depth == 0 {
			break
		}
	}
	return token
}

// Arguments splits the list that the <, <<< or ( at a token opens, and returns the token after it.
func (t *File) Arguments(open int) (args []Span, end int) {
	angles, from := strings.Count(t.Tokens[open].Text(), "<"), open+1
	parens := angles == 0
	for i := from; i < len(t.Tokens) && !t.Tokens[i].Is(";"); i++ {
		switch word := t.Tokens[i].Text(); {
		case word == "(" || word == "{":
			i = t.Partner(i)
		case word == "<" && (!parens || t.Tokens[i-1].Kind == cpp.Identifier && t.closesAngle(i)):
			angles++
		case strings.Trim(word, ">") == "" && angles > len(word), strings.Trim(word, ">") == "" && parens:
			angles = max(angles-len(word), 0)
		case word == ")", strings.Trim(word, ">") == "":
			if from < i {
				args = append(args, Span{from, i})
			}
			return args, i + 1
		case word == "," && (parens && angles == 0 || !parens && angles == 1):
			args, from = append(args, Span{from, i}), i+1
		}
	}
	return nil, len(t.Tokens)
}

// closesAngle tells the < of a template's arguments from a comparison: a > comes before the next parenthesis.
func (t *File) closesAngle(token int) bool {
	i := slices.IndexFunc(t.Tokens[token:], func(t cpp.Token) bool { return t.Is(">") || t.Is(">>") || t.Is("(") || t.Is(")") || t.Is(";") })
	return i >= 0 && t.Tokens[token+i].Raw[0] == '>'
}

// Holders returns the declaration or macro that the token at a site is written in, if there is one.
func (s Site) Holders() []*Declaration {
	if u := s.Unit(); u.Directive != "" {
		s.Token = u.First
	}
	return s.Outline().At[s]
}
