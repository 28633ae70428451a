package lsp

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"github.com/kdev-tools/kdev/internal/model"
)

// overlay lays a saved file's annotations over a buffer. Only the lines before the first difference
// and after the last have a place in both: between them, a match could be with the wrong line.
type overlay struct {
	model.Annotated
	buffer     []string
	head, tail int // how many lines they share at each end
}

func newOverlay(saved model.Annotated, buffer []string) overlay {
	o := overlay{Annotated: saved, buffer: buffer}
	shared := min(len(saved.Lines), len(buffer))
	for o.head < shared && sameLine(saved.Lines[o.head], buffer[o.head]) {
		o.head++
	}
	for o.head+o.tail < shared && sameLine(saved.Lines[len(saved.Lines)-1-o.tail], buffer[len(buffer)-1-o.tail]) {
		o.tail++
	}
	return o
}

// sameLine allows for a file that is not in UTF-8, which the editor has decoded and kdev has not.
func sameLine(saved, shown string) bool {
	ascii := func(r rune) rune {
		if r >= utf8.RuneSelf {
			return -1
		}
		return r
	}
	return saved == shown || strings.ContainsRune(saved, utf8.RuneError) && strings.Map(ascii, saved) == strings.Map(ascii, shown)
}

// shownAt returns the index in the buffer of a saved line, which counts from 1.
func (o overlay) shownAt(line int) (index int, found bool) {
	switch {
	case line < 1 || line > len(o.Lines):
		return 0, false
	case line <= o.head:
		return line - 1, true
	}
	return line - 1 + len(o.buffer) - len(o.Lines), line > len(o.Lines)-o.tail
}

// savedAt is the reverse of shownAt.
func (o overlay) savedAt(index int) (line int, found bool) {
	if index < o.head {
		return index + 1, true
	}
	return index + 1 + len(o.Lines) - len(o.buffer), index >= len(o.buffer)-o.tail && index < len(o.buffer)
}

// rangeOf finds a message in the buffer, unless one of its lines was edited.
func (o overlay) rangeOf(m model.Message) (r protocol.Range, found bool) {
	if len(o.Lines)+len(o.buffer) == 0 {
		return r, true
	}
	first, hasFirst := o.shownAt(m.Line)
	last, hasLast := o.shownAt(m.EndLine)
	if !hasFirst || !hasLast || (m.Line <= o.head) != (m.EndLine <= o.head) {
		return r, false
	}
	text := o.buffer[first]
	if m.Column == 0 || m.Column > len(text) || text != o.Lines[m.Line-1] {
		return protocol.Range{Start: o.position(first, len(text)-len(strings.TrimLeft(text, " \t"))), End: o.endOf(last)}, true
	}
	start := m.Column - 1
	for !utf8.RuneStart(text[start]) {
		start--
	}
	end := len(text) - len(strings.TrimLeftFunc(text[start:], func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))
	_, size := utf8.DecodeRuneInString(text[start:])
	return protocol.Range{Start: o.position(first, start), End: o.position(first, max(end, start+size))}, true
}

// position counts a byte offset in UTF-16 code units.
func (o overlay) position(index, offset int) protocol.Position {
	return protocol.Position{Line: uint32(index), Character: uint32(len(utf16.Encode([]rune(o.buffer[index][:offset]))))}
}

func (o overlay) endOf(index int) protocol.Position { return o.position(index, len(o.buffer[index])) }
