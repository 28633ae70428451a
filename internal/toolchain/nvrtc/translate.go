package nvrtc

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// translator rewrites a listing in the form of -E -dI, with the tokens from both before and after
// macro expansion. The first cover _Pragma, which is expanded later, and the second __LINE__.
type translator struct {
	out        []byte
	directives digest.Stream // kept out of the text, where a mere definition would count as a use

	// The lines since the last change of file. Skipped ones are kept, as a comment can end in one.
	text     []byte
	skipped  []bool
	expanded []expansion
}

// Marks between the tokens of translator.directives. Their values are part of stored keys.
const (
	spacedParenthesis = iota // "#define F (x)" is not "#define F(x)"
	directiveEnds
	hasByteOrderMark
)

// expansion is an X line.
type expansion struct {
	after int // lines of text
	text  []byte
}

// add takes a line of a listing, other than a change of file.
func (t *translator) add(line []byte) {
	switch line[0] {
	case 'N', 'S':
		// The lexer would count a carriage return as one more line.
		t.text = append(t.text, bytes.ReplaceAll(line[1:], []byte("\r"), nil)...)
		t.skipped = append(t.skipped, line[0] == 'S')
	case 'X':
		t.expanded = append(t.expanded, expansion{len(t.skipped), line[1:]})
	}
}

// mark writes a line marker. flag is 1 on entry, and 2 on return.
func (t *translator) mark(quoted string, flag int) {
	t.flush()
	t.out = fmt.Appendf(t.out, "# 1 %s %d 3\n", quoted, flag)
}

// take returns the text since the last take.
func (t *translator) take() []byte {
	t.flush()
	out := fmt.Appendf(t.out, " x%s\n", t.directives.Sum())
	*t = translator{}
	return out
}

// flush writes the lines since the last change of file.
func (t *translator) flush() {
	for _, x := range t.expanded {
		lexer := cpp.NewLexer(x.text)
		for token := lexer.Next(); token.Kind != cpp.EOF; token = lexer.Next() {
			t.emit(token)
		}
	}
	if bytes.HasPrefix(t.text, []byte(byteOrderMark)) { // The lexer skips it, but NVRTC refuses it.
		t.directives.Int(hasByteOrderMark)
	}
	lexer := cpp.NewLexer(t.text)
	for token := lexer.Next(); token.Kind != cpp.EOF; {
		line := []cpp.Token{token}
		for token = lexer.Next(); token.Kind != cpp.EOF && !token.First; token = lexer.Next() {
			line = append(line, token)
		}
		t.line(line)
	}
	t.out = append(t.out, '\n')
	t.text, t.skipped, t.expanded = t.text[:0], t.skipped[:0], t.expanded[:0]
}

func (t *translator) emit(token cpp.Token) {
	t.out = append(append(t.out, ' '), token.Raw...)
	if token.Kind == cpp.Other {
		t.out = append(t.out, '\n')
	}
}

func (t *translator) line(line []cpp.Token) {
	switch {
	case t.skipped[line[0].Line-1] && t.skipped[line[len(line)-1].Line-1]:
	case !line[0].StartsDirective():
		for _, token := range line {
			t.emit(token)
		}
	default:
		for _, token := range line[1:] {
			t.directives.Bytes(token.Raw)
			if token.SpaceBefore && token.Is("(") {
				t.directives.Int(spacedParenthesis)
			}
		}
		t.directives.Int(directiveEnds)
		if len(line) > 2 && (line[1].Is("include") || line[1].Is("include_next") || line[1].Is("import")) {
			t.include(line[1].Text(), line[2])
		}
	}
}

func (t *translator) include(directive string, operand cpp.Token) {
	text := t.text[operand.Offset:]
	// A macro or a continued line is spelled out in the expansion that follows.
	next := slices.IndexFunc(t.expanded, func(x expansion) bool { return x.after >= operand.Line })
	if text, _, _ = bytes.Cut(text, []byte("\n")); next >= 0 && (operand.Kind == cpp.Identifier || bytes.HasSuffix(text, []byte(`\`))) {
		text = t.expanded[next].text
	}
	if start := bytes.IndexAny(text, `"<`); start >= 0 && !bytes.HasPrefix(text[start+1:], []byte(nameMap)) {
		t.out = fmt.Appendf(t.out, "\n#%s %s\n", directive, bytes.TrimSpace(text[start:]))
	}
}
