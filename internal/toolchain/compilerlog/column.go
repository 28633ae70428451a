package compilerlog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// excerptColumn returns the column that nvcc's front end gives only as a caret, under an excerpt indented by two.
// It is 0 for a diagnostic of any other form.
func excerptColumn(d model.Diagnostic) int {
	if d.Line == 0 || len(d.Detail) < 2 || strings.TrimSpace(d.Detail[1]) != "^" {
		return 0
	}
	return max(strings.IndexByte(d.Detail[1], '^')-1, 1)
}

// CorrectColumns moves the columns that Parse took from an excerpt to the user's own lines. nvcc quotes a line
// as it was preprocessed, with its macros expanded and its blanks and comments gone. A column that has no
// certain place there becomes 0. read returns the text of a Diagnostic.File, or nil.
func CorrectColumns(all []model.Diagnostic, read func(file string) []byte) {
	texts := map[string][]byte{}
	for i, d := range all {
		if d.Column == 0 || d.Column != excerptColumn(d) {
			continue
		}
		if _, known := texts[d.File]; !known {
			texts[d.File] = bytes.TrimPrefix(read(d.File), []byte("\ufeff"))
		}
		all[i].Column = ColumnIn(lineOf(texts[d.File], d.Line), d)
	}
}

// CaretOf returns the index of the line in a diagnostic's detail that points into the excerpt above it, or -1.
func CaretOf(d model.Diagnostic) int {
	i := slices.IndexFunc(d.Detail, func(line string) bool { return strings.Contains(line, "^") && strings.Trim(line, " \t|^~") == "" })
	if i < 1 {
		return -1
	}
	return i
}

// ColumnIn returns the byte of a line that a diagnostic points at, from 1, or 0 if that is not certain.
// Some compilers count characters in the preprocessed line, and then the word above the caret decides.
func ColumnIn(line string, d model.Diagnostic) int {
	i := CaretOf(d)
	if i < 0 {
		return d.Column
	}
	excerpt, caret := d.Detail[i-1], strings.IndexByte(d.Detail[i], '^')
	if gutter := strings.IndexByte(d.Detail[i], '|') + 1; gutter <= caret && gutter <= len(excerpt) {
		excerpt, caret = excerpt[gutter:], caret-gutter
	}
	shown, own := cpp.Tokens([]byte(excerpt)), cpp.Tokens([]byte(line))
	if strings.HasSuffix(excerpt, line) && slices.ContainsFunc(own, func(t cpp.Token) bool { return t.Offset == d.Column-1 }) {
		return d.Column
	}
	characters := []rune(excerpt)
	offset := len(string(characters[:min(caret, len(characters))]))
	at := slices.IndexFunc(shown, func(t cpp.Token) bool { return t.Offset == offset })
	if at < 0 {
		return 0
	}
	other := func(t cpp.Token) bool { return t.Text() != shown[at].Text() }
	alike, own := lists.Without(shown, other), slices.DeleteFunc(own, other)
	if len(alike) != len(own) {
		return 0
	}
	return own[slices.IndexFunc(alike, func(t cpp.Token) bool { return t.Offset == offset })].Offset + 1
}
