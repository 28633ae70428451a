package slice

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// token is a token of one declaration. ">>" and ">>>" are split, as they mostly close templates.
type token struct {
	text   string
	at     int // in the text that was read
	closer int // for an opening bracket, the index of the token that closes it
	kind   cpp.Kind
}

type tokens []token

func (t tokens) is(i int, words ...string) bool {
	return i >= 0 && i < len(t) && slices.Contains(words, t[i].text)
}

func (t tokens) isName(i int) bool { return i >= 0 && i < len(t) && t[i].kind == cpp.Identifier }

// next steps over one token, or over a whole pair of brackets.
func (t tokens) next(i int) int { return max(i, t[i].closer) + 1 }

// find returns the first of some words that is outside brackets, from i up to end, or end.
func (t tokens) find(i, end int, words ...string) int {
	for i < end && !t.is(i, words...) {
		i = t.next(i)
	}
	return min(i, end)
}

// opener returns the bracket that the token at i closes.
func (t tokens) opener(i int) int {
	for j := i - 1; j >= 0; j-- {
		if t[j].closer == i {
			return j
		}
	}
	return -1
}

// place is a position as a line marker gives it.
type place struct {
	file   string // in quotes
	line   int
	system bool
}

// marker is a line such as: # 12 "k.cu" 2 3.
type marker struct {
	place
	enters, leaves bool
}

func parseMarker(line string) (marker, bool) {
	m, _ := cpp.ParseMarker(line)
	return marker{place{m.Quoted, m.Line, m.System()}, m.Enters(), m.Leaves()}, m.Quoted != ""
}

// marker is the line that moves a compiler to the place.
func (p place) marker() string {
	if p.system {
		return "# " + strconv.Itoa(p.line) + " " + p.file + " 3\n"
	}
	return "# " + strconv.Itoa(p.line) + " " + p.file + "\n"
}

// reader cuts preprocessed text into declarations. It needs to know no name for that.
type reader struct {
	text  string
	lexer cpp.Lexer
	base  int   // where the lexer's text starts: it starts anew after each directive
	place place // of base

	ahead      token
	aheadPlace place
	split      int      // how many more ">" the last token of the lexer holds
	pragmas    []pragma // those before ahead
	buffer     tokens
	open       []int
	sum        maphash.Hash
}

type pragma struct {
	text string
	at   int
}

var seed = maphash.MakeSeed()

func newReader(text string, at place) *reader {
	r := &reader{text: text, place: at}
	r.sum.SetSeed(seed)
	r.restart(0)
	r.advance()
	return r
}

func (r *reader) restart(at int) {
	rest := r.text[at:]
	r.base, r.lexer = at, *cpp.NewLexer(unsafe.Slice(unsafe.StringData(rest), len(rest))) // The lexer never writes.
}

func (r *reader) advance() {
	r.pragmas = r.pragmas[:0]
	if r.split > 0 {
		r.split--
		r.ahead.at++
		return
	}
	t := r.lexer.Next()
	for ; t.First && len(t.Raw) == 1 && t.Raw[0] == '#'; t = r.lexer.Next() {
		at := r.base + t.Offset
		line, _, _ := strings.Cut(r.text[at:], "\n")
		r.place.line += t.Line
		if m, ok := parseMarker(line); ok {
			r.place = m.place
		} else if strings.HasPrefix(line, "#pragma") {
			r.pragmas = append(r.pragmas, pragma{line, at})
		}
		r.restart(min(at+len(line)+1, len(r.text)))
	}
	at := r.base + t.Offset
	r.ahead, r.aheadPlace = token{text: r.text[at : at+len(t.Raw)], at: at, kind: t.Kind}, r.place
	r.aheadPlace.line += t.Line - 1
	if r.ahead.text == ">>" || r.ahead.text == ">>>" {
		r.split, r.ahead.text = len(t.Raw)-1, ">"
	}
}

func (r *reader) atEnd() bool { return r.ahead.kind == cpp.EOF }

// take moves a token to the buffer. The sum covers the pragmas too, as "#pragma unroll" is code.
func (r *reader) take() {
	for _, p := range r.pragmas {
		_, _ = r.sum.WriteString(p.text)
	}
	_, _ = r.sum.WriteString(r.ahead.text)
	_ = r.sum.WriteByte(' ')
	switch r.ahead.text {
	case "(", "[", "{":
		r.open = append(r.open, len(r.buffer))
	case ")", "]", "}":
		if last := len(r.open) - 1; last >= 0 {
			r.buffer[r.open[last]].closer, r.open = len(r.buffer), r.open[:last]
		}
	}
	r.buffer = append(r.buffer, r.ahead)
	r.advance()
}

// all reads the whole text.
func (r *reader) all() tokens {
	for !r.atEnd() {
		r.take()
	}
	return r.buffer
}

// declaration reads a declaration, an access label, the head of a namespace or of extern "C" with
// its brace, or the brace that ends those. The tokens hold until the next call.
func (r *reader) declaration() tokens {
	r.buffer, r.open = r.buffer[:0], r.open[:0]
	r.sum.Reset()
	for brace := -1; !r.atEnd(); {
		r.take()
		t := r.buffer
		last := len(t) - 1
		switch text := t[last].text; {
		case text == "{" && len(r.open) == 1:
			brace = last
			if t.opensScope() {
				return t
			}
		case len(r.open) > 0:
		case text == ";", text == ":" && last == 1 && t.is(0, "public", "protected", "private"):
			return t
		case text == "}" && (brace < 0 || r.couldStart() && t.isBody(brace)):
			return t
		}
	}
	return r.buffer
}

// couldStart reports whether the next token could start a declaration, or end the scope.
func (r *reader) couldStart() bool {
	return r.ahead.kind != cpp.Punct && r.ahead.text != "catch" || slices.Contains([]string{"}", "::", "[", "~"}, r.ahead.text)
}

func (t tokens) opensScope() bool {
	return t.is(0, "namespace") || t.is(0, "inline") && t.is(1, "namespace") || len(t) == 3 && t.is(0, "extern") && t[1].kind == cpp.String
}

// isBody tells the brace of a function's body from that of a class, which names may follow.
func (t tokens) isBody(brace int) bool {
	before := brace - 1
	if t.is(before, ")") {
		before = t.opener(before) - 1
	}
	if t.is(before, "requires") && (before == brace-1 || t.is(before-1, "requires", "&&", "||")) {
		return false
	}
	p := describer{tokens: t, decl: &decl{}}
	for i := 0; i < brace; i = t.next(i) {
		if t.is(i, "struct", "class", "union", "enum") && t.is(p.className(i).end, "{", ":", "final") {
			return false
		}
	}
	return true
}

// takesParentheses reports whether the token is a keyword whose parentheses hold no parameters.
func (t tokens) takesParentheses(i int) bool {
	return t.is(i, "__attribute__", "__attribute", "__declspec", "alignas", "decltype", "__decltype", "typeof", "__typeof", "__typeof__",
		"sizeof", "noexcept", "throw", "explicit", "requires", "asm", "__asm", "__asm__", "__underlying_type", "_Atomic")
}
