package view

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
)

// Line is one line of a source file.
type Line struct {
	Number int
	Spans  []Span
}

// Span is a run of text of one colour.
type Span struct {
	Style Style
	Text  string
}

// Style is the kind of a span.
type Style string

// The styles.
const (
	Plain     Style = ""
	Keyword   Style = "keyword"
	Literal   Style = "literal"
	Comment   Style = "comment"
	Directive Style = "directive"
	Register  Style = "register"
)

// keywords are those of the C family and of its GPU dialects.
const keywords = ` alignas alignof asm auto bool break case char class const const_cast constant consteval constexpr continue decltype
 default delete device do double else enum explicit extern false float for friend goto half if inline int kernel layout long
 mutable namespace new noexcept nullptr operator private protected public reinterpret_cast requires return short signed size_t
 sizeof static static_assert static_cast struct switch template this threadgroup true typedef typename uint uniform union
 unsigned using virtual void volatile while `

// Highlight splits C-like source into lines, as a compiler counts them, of coloured spans.
func Highlight(saved []byte) []Line {
	src := []byte(model.SourceText(saved))
	isKeyword := map[string]bool{}
	for word := range strings.FieldsSeq(keywords) {
		isKeyword[word] = true
	}
	lines := []Line{{Number: 1}}
	add := func(style Style, text []byte) {
		for i, part := range strings.Split(strings.ToValidUTF8(string(text), "\uFFFD"), "\n") {
			if i > 0 {
				lines = append(lines, Line{Number: len(lines) + 1})
			}
			if last := &lines[len(lines)-1]; part != "" {
				last.Spans = append(last.Spans, Span{style, part})
			}
		}
	}
	lexer, done := cpp.NewLexer(src), 0
	for previous, t := (cpp.Token{}), lexer.NextOrComment(); t.Kind != cpp.EOF; previous, t = t, lexer.NextOrComment() {
		if style := styleOf(previous, t, isKeyword); style != Plain {
			add(Plain, src[done:t.Offset])
			add(style, t.Raw)
			done = t.Offset + len(t.Raw)
		}
	}
	add(Plain, src[done:])
	if lines[len(lines)-1].Spans == nil {
		return lines[:len(lines)-1]
	}
	return lines
}

func styleOf(previous, t cpp.Token, isKeyword map[string]bool) Style {
	switch word := string(t.Raw); {
	case t.Kind == cpp.Comment:
		return Comment
	case t.StartsDirective(), previous.StartsDirective() && !t.First:
		return Directive
	case t.Kind == cpp.Number, t.Kind == cpp.String:
		return Literal
	case isKeyword[word], strings.HasPrefix(word, "__") && strings.HasSuffix(word, "__"):
		return Keyword
	}
	return Plain
}

// Around returns a line with its nearest neighbours.
func Around(lines []Line, number int) []Line {
	const before, after = 2, 1
	if number < 1 || number > len(lines) {
		return nil
	}
	return slices.Clone(lines[max(number-1-before, 0):min(number+after, len(lines))])
}
