package lsp

import (
	"fmt"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
)

func TestMessagesStayOnTheirText(t *testing.T) {
	for _, c := range []struct {
		name, saved, buffer string
		line, end, column   int
		want                string
	}{
		{"a word after a surrogate pair", "a\n\"😀\" bad;\n", "a\n\"😀\" bad;\n", 2, 2, 8, "1:5-1:8"},
		{"a column inside a character", "é\n", "é\n", 1, 1, 2, "0:0-0:1"},
		{"a column past the end", "  a;\n", "  a;\n", 1, 1, 9, "0:2-0:4"},
		{"CRLF and a byte order mark", "\ufeffa\r\nbad\r\n", "a\nbad\n", 1, 2, 0, "0:0-1:3"},
		{"Latin-1", "// \xe9\nbad\n// \xe8\n", "// é\nbad\n// è\n", 2, 2, 1, "1:0-1:3"},
		{"an empty file", "", "", 1, 1, 0, "0:0-0:0"},
		{"a line added above", "a\nbad\n", "new\na\nbad\n", 2, 2, 1, "2:0-2:3"},
		{"a line removed above", "a\nbad\n", "bad\n", 2, 2, 1, "0:0-0:3"},
		{"a line added below", "a\nbad\n", "a\nbad\nnew\n", 2, 2, 1, "1:0-1:3"},
		{"its own line edited", "a\nbad\n", "a\ngood\n", 2, 2, 1, "none"},
		{"its own line removed", "a\nbad\nb\n", "a\nb\n", 2, 2, 1, "none"},
		{"edits on both sides", "a\nbad\nb\n", "x\nbad\nbad\ny\n", 2, 2, 1, "none"},
		{"a line added inside it", "a\nb\n", "a\nnew\nb\n", 1, 2, 0, "none"},
		{"an emptied buffer", "bad\n", "", 1, 1, 1, "none"},
	} {
		o := newOverlay(model.Annotated{Lines: model.SplitLines([]byte(c.saved))}, model.SplitLines([]byte(c.buffer)))
		got := "none"
		if r, found := o.rangeOf(model.Message{LineRange: model.LineRange{Line: c.line, EndLine: c.end}, Column: c.column}); found {
			got = fmt.Sprintf("%d:%d-%d:%d", r.Start.Line, r.Start.Character, r.End.Line, r.End.Character)
			if back, found := o.savedAt(int(r.Start.Line)); c.saved != "" && (!found || back != c.line) {
				t.Errorf("%s: the buffer's line leads back to %d", c.name, back)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSourceTextIsNotMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"f<T>(a*b) in `x<y*z`": "f\\<T>(a\\*b) in `x<y*z`",
		"`a ![b](c)":           "\\`a !\\[b](c)",
		"a\n# b":               "a # b",
	} {
		if got := escape(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
