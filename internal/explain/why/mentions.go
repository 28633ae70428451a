package why

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// This file finds where sources, as they are written, use a name. It runs no compiler, so it only ever adds to a verdict.

// maxSearched is the number of files at which a search for a common name stops.
const maxSearched = 64

// ownFiles lists the files of the project that a kernel reads, its source first.
func (q *question) ownFiles(k *project.Kernel) []string {
	source := filesys.Real(k.Job.Source)
	return append([]string{source}, slices.DeleteFunc(q.scanned(k), func(path string) bool { return path == source || !filesys.Within(path, q.w.Root) })...)
}

// otherFiles lists the project's other sources, in any language that may launch a kernel.
func (q *question) otherFiles(own []string) []string {
	all := baseline.Sources(q.w, func(path string) bool { return looksLikeSource(path) || lang.IsScript(path) })
	return slices.DeleteFunc(all, func(path string) bool { return slices.Contains(own, path) })
}

// textsWith lexes those of some files that hold a string, up to maxSearched.
func (q *question) textsWith(files []string, needle string) (texts []*text) {
	for _, path := range files {
		if len(texts) == maxSearched {
			break
		}
		if src, _ := os.ReadFile(path); bytes.Contains(src, []byte(needle)) { // One that is gone holds nothing.
			texts = append(texts, q.parse(path, src))
		}
	}
	return texts
}

// mentions finds a name in some texts: as an identifier, or as all that a string or a mangled name in it says.
// It leaves out what is under #if 0.
func mentions(texts []*text, name string) (found []site) {
	quoted := regexp.MustCompile(`^\w*["'](?:\w+::)*` + regexp.QuoteMeta(name) + `["'<]|_Z\w*\d` + regexp.QuoteMeta(name))
	for _, t := range texts {
		for i, token := range t.tokens {
			named := token.Kind == cpp.Identifier && token.Is(name) || token.Kind != cpp.Identifier && len(token.Raw) > len(name) && quoted.Match(token.Raw)
			if at := (site{t, i}); named && !at.disabled() {
				found = append(found, at)
			}
		}
	}
	return found
}

// disabled reports whether a site is under #if 0, or in the #else of #if 1.
func (s site) disabled() bool {
	condition := func(b *branch) string { return s.spell(s.units[b.head].first+1, s.units[b.head].end) }
	for b := s.unit().branch; b != nil; b = b.parent {
		if condition(b) == "if 0" || b.previous != nil && condition(b.group()[0]) == "if 1" {
			return true
		}
	}
	return false
}

// is reports whether the token at an offset from a site is one of some words.
func (s site) is(offset int, words ...string) bool {
	i := s.token + offset
	return i >= 0 && i < len(s.tokens) && slices.ContainsFunc(words, s.tokens[i].Is)
}

// statement returns the tokens around a site, up to a semicolon, a brace or the edge of a directive.
func (s site) statement() span {
	u, around := s.unit(), span{s.token, s.token}
	inside := func(i int) bool {
		return i >= 0 && i < len(s.tokens) && !endsStatement(s.tokens[i]) && (s.unitOf(i) == u || u.directive == "" && s.unitOf(i).directive == "")
	}
	for inside(around.first - 1) {
		around.first--
	}
	for inside(around.end) {
		around.end++
	}
	return around
}

// after reports whether an identifier earlier in a site's statement holds one of some strings.
func (s site) after(parts ...string) bool {
	return slices.ContainsFunc(s.identifiers(s.statement().first, s.token), func(name string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	})
}

// declares reports whether the name at a site is being declared: a type or a qualifier comes before it.
func (s site) declares() bool {
	if s.token == 0 || s.tokens[s.token].Kind != cpp.Identifier || s.is(-1, "return", "else", "do") {
		return false
	}
	if u := s.unit(); u.directive != "" && s.token <= u.first+3 {
		return s.token == u.first+2 // A macro's name comes before its first word.
	} else if s.token == u.first && s.unitOf(s.token-1).directive != "" {
		return false
	}
	return s.tokens[s.token-1].Kind == cpp.Identifier || s.after("__global__") || s.is(-1, "*", "&", ">") && s.is(1, "(") && !s.after("return") && s.enclosing() == nil
}

// enclosing returns the function or macro in whose body a site is, or nil.
func (s site) enclosing() *declaration {
	for _, d := range s.holders() {
		if s.unit().directive != "" || d.body.text != nil && d.body.token <= s.token {
			return d
		}
	}
	return nil
}

// partner returns the token that pairs with a parenthesis or a brace, or one past the file's edge.
func (t *text) partner(token int) int {
	const brackets = "({)}"
	own := strings.Index(brackets, t.tokens[token].Text())
	other, step := string(brackets[own^2]), 1-own&2
	for depth := 0; token >= 0 && token < len(t.tokens); token += step {
		if t.tokens[token].Is(string(brackets[own])) {
			depth++
		} else if t.tokens[token].Is(other) {
			depth--
		}
		if depth == 0 {
			break
		}
	}
	return token
}

// arguments splits the list that the <, <<< or ( at a token opens, and returns the token after it.
func (t *text) arguments(open int) (args []span, end int) {
	angles, from := strings.Count(t.tokens[open].Text(), "<"), open+1
	parens := angles == 0
	for i := from; i < len(t.tokens) && !t.tokens[i].Is(";"); i++ {
		switch word := t.tokens[i].Text(); {
		case word == "(" || word == "{":
			i = t.partner(i)
		case word == "<" && (!parens || t.tokens[i-1].Kind == cpp.Identifier && t.closesAngle(i)):
			angles++
		case strings.Trim(word, ">") == "" && angles > len(word), strings.Trim(word, ">") == "" && parens:
			angles = max(angles-len(word), 0)
		case word == ")", strings.Trim(word, ">") == "":
			if from < i {
				args = append(args, span{from, i})
			}
			return args, i + 1
		case word == "," && (parens && angles == 0 || !parens && angles == 1):
			args, from = append(args, span{from, i}), i+1
		}
	}
	return nil, len(t.tokens)
}

// closesAngle tells the < of a template's arguments from a comparison: a > comes before the next parenthesis.
func (t *text) closesAngle(token int) bool {
	i := slices.IndexFunc(t.tokens[token:], func(t cpp.Token) bool { return t.Is(">") || t.Is(">>") || t.Is("(") || t.Is(")") || t.Is(";") })
	return i >= 0 && t.tokens[token+i].Raw[0] == '>'
}

// conditions quotes the statements and directives that decide whether a site runs, the innermost first.
func (s site) conditions() (all []string) {
	first := 0
	if u := s.unit(); u.directive != "" {
		first = u.first
	}
	// governs says that the walk is still in the head of a statement that holds the site.
	governs, negated, label, last := true, false, "", -1
	for i := s.token - 1; i >= first; i-- {
		at := site{s.text, i}
		switch {
		case first == 0 && at.unit().directive != "":
			i = at.unit().first
		case at.is(0, "}"):
			i, governs = s.partner(i), false
		case at.is(0, ";", "{"):
			governs = at.is(0, "{")
			negated = negated && !governs
		case at.is(0, "else") && governs:
			negated = i+1 != last // The condition of an `else if` says enough.
		case at.is(0, "case", "default") && label == "":
			if colon := slices.IndexFunc(s.tokens[i:s.token], func(t cpp.Token) bool { return t.Is(":") }); colon > 0 {
				label = quoted(s.spell(i, i+colon+1)) + " of "
			}
		case at.is(0, ")"):
			end := i + 1
			i = s.partner(i)
			head := site{s.text, i - 1}
			if head.is(0, "constexpr") {
				head.token--
			}
			switch {
			case head.is(0, "if") && negated:
				all, negated = append(all, "the `else` of "+quoted(shorten(s.spell(head.token, end)))), false
			case head.is(0, "if") && governs:
				all, last = append(all, quoted(shorten(s.spell(head.token, end)))), head.token
			case head.is(0, "switch") && governs:
				all, label = append(all, label+quoted(shorten(s.spell(head.token, end)))), ""
			}
		}
	}
	for b := s.unit().branch; b != nil; b = b.parent {
		if (skippedBranch{text: s.text, branch: b}).guard() != "" {
			continue
		}
		condition := quoted(s.quote(&s.units[b.head]))
		if s.units[b.head].directive == "else" && b.previous != nil {
			condition = "the `#else` of " + quoted(s.quote(&s.units[b.previous.head]))
		}
		all = append(all, condition)
	}
	return all
}

// context words where a site is, to follow a verb's object: " in `run`, under `if (n > 4)`".
func (s site) context() (words string) {
	if d := s.enclosing(); d != nil {
		words = " in " + quoted(d.name())
	}
	if conditions := s.conditions(); len(conditions) > 0 {
		words += ", under " + list(conditions)
	}
	return words
}
