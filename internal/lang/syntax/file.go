// Package syntax reads a C-like source as it is written: its directives and branches, its declarations, and how an
// edit changed it. It serves CUDA, HIP, OpenCL and the shading languages.
//
// It matches brackets and expands no macro, so it can be wrong about C++. Whoever rests a verdict on it must
// say which way that errs. Package slice has the exact name lookup that preprocessed code allows.
package syntax

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// File is one content of a source file. It never changes.
type File struct {
	Path   string // real
	Src    []byte
	Tokens []cpp.Token
	Units  []Unit
	// Sites are the tokens before which a word can be put without changing how the preprocessor reads the rest, in order.
	Sites []int

	outlined sync.Once
	outline  *Outline
}

// Unit is a whole directive, or the tokens of one line of code.
type Unit struct {
	Span             // its tokens
	Directive string // its name; "#" for one without, and "" for code
	Branch    *Branch
	// Opens is the branch that a conditional directive starts.
	Opens *Branch
}

// Closes reports whether it is an #endif.
func (u *Unit) Closes() bool { return cpp.RoleOf(u.Directive) == cpp.ClosesGroup }

// IsConditional reports whether it starts or ends a branch.
func (u *Unit) IsConditional() bool { return u.Opens != nil || u.Closes() }

// Includes reports whether it brings in another file.
func (u *Unit) Includes() bool {
	return u.Directive == "include" || u.Directive == "include_next" || u.Directive == "import"
}

// Parse takes any text, and keeps it.
func Parse(path string, src []byte) *File {
	t := &File{Path: path, Src: src, Tokens: cpp.Tokens(src)}
	for i, token := range t.Tokens {
		if i == 0 || token.First || t.Units[len(t.Units)-1].Directive == "" && token.Line != t.Tokens[i-1].Line {
			t.Units = append(t.Units, Unit{Span: Span{First: i}})
		}
		u := &t.Units[len(t.Units)-1]
		u.End = i + 1
		if token.StartsDirective() {
			u.Directive = "#"
		} else if u.Directive == "#" && i == u.First+1 {
			u.Directive = token.Text()
		}
	}
	t.nest()
	t.placeSites()
	return t
}

// placeSites picks each directive, what follows it, and each start of a line or statement that cannot be in a macro's arguments.
func (t *File) placeSites() {
	depth, depthAt := 0, map[*Branch]int{}
	for i, u := range t.Units {
		if u.Opens != nil && u.Opens.Previous != nil { // Each branch may open the same parenthesis.
			depth = depthAt[u.Opens.Previous]
		}
		depthAt[u.Opens] = depth
		if u.Directive != "" {
			if u.Directive != "version" { // GLSL allows nothing before it.
				t.Sites = append(t.Sites, u.First)
			}
			continue
		}
		for j := u.First; j < u.End; j++ {
			follows := j == 0 || j == u.First && t.Units[i-1].Directive != ""
			if follows || depth == 0 && !t.Tokens[j].Is("(") && (j == u.First || EndsStatement(t.Tokens[j-1])) {
				t.Sites = append(t.Sites, j)
			}
			if t.Tokens[j].Is("(") {
				depth++
			} else if t.Tokens[j].Is(")") {
				depth = max(depth-1, 0)
			}
		}
	}
	t.Sites = append(t.Sites, len(t.Tokens))
}

// EndsStatement reports whether a token is a semicolon or a brace.
func EndsStatement(token cpp.Token) bool { return token.Is(";") || token.Is("{") || token.Is("}") }

// UnitOf returns the unit that holds a token, or the last one for the end of the file.
func (t *File) UnitOf(token int) *Unit {
	return &t.Units[max(sort.Search(len(t.Units), func(i int) bool { return t.Units[i].First > token })-1, 0)]
}

// Macro is the name that a #define or #undef is about, or "".
func (t *File) Macro(u *Unit) string {
	if (u.Directive == "define" || u.Directive == "undef") && u.End-u.First > 2 {
		return t.Tokens[u.First+2].Text()
	}
	return ""
}

// Spell joins tokens as they were written, without comments and line breaks.
func (t *File) Spell(first, end int) string {
	var out strings.Builder
	for i, token := range t.Tokens[first:end] {
		if i > 0 && token.SpaceBefore {
			out.WriteByte(' ')
		}
		out.WriteString(token.Text())
	}
	return out.String()
}

// Identifiers lists the different names among some tokens.
func (t *File) Identifiers(first, end int) []string {
	var names []string
	for _, token := range t.Tokens[first:end] {
		if token.Kind == cpp.Identifier && !slices.Contains(names, token.Text()) {
			names = append(names, token.Text())
		}
	}
	return names
}

// Span is a run of tokens, words or lines, without End.
type Span struct{ First, End int }

// IsEmpty reports whether it holds nothing.
func (s Span) IsEmpty() bool { return s.First == s.End }

// Words spells each token so that two spans are equal just when a preprocessor takes them alike.
func (t *File) Words(s Span) []string {
	words := make([]string, 0, s.End-s.First)
	u := &Unit{}
	for i := s.First; i < s.End; i++ {
		if i >= u.End {
			u = t.UnitOf(i)
		}
		token := t.Tokens[i]
		word := token.Text()
		if token.Kind == cpp.String {
			word = strings.ReplaceAll(word, "\r\n", "\n")
		}
		if u.Directive == "define" && i == u.First+3 && token.Is("(") && !token.SpaceBefore {
			word = "parameters("
		}
		words = append(words, word)
		if u.Directive != "" && i == u.End-1 {
			words[len(words)-1] += "\n"
		}
	}
	return words
}

// TokensOfUnits returns the tokens of a run of units.
func (t *File) TokensOfUnits(firstUnit, endUnit int) Span {
	start := func(unit int) int {
		if unit < len(t.Units) {
			return t.Units[unit].First
		}
		return len(t.Tokens)
	}
	return Span{start(firstUnit), start(endUnit)}
}

// TokensAt returns the tokens that start on a line.
func (t *File) TokensAt(line int) Span {
	from := func(line int) int {
		return sort.Search(len(t.Tokens), func(i int) bool { return t.Tokens[i].Line >= line })
	}
	return Span{from(line), from(line + 1)}
}

// FirstDifference returns the first token of t that a preprocessor takes otherwise than that of an earlier text, which may
// be the end of the file. It reports false if they differ only in comments and layout.
func (t *File) FirstDifference(before *File) (Site, bool) {
	is, was := t.Words(Span{0, len(t.Tokens)}), before.Words(Span{0, len(before.Tokens)})
	n := 0
	for n < min(len(is), len(was)) && is[n] == was[n] {
		n++
	}
	return t.At(n), n < max(len(is), len(was))
}
