package trace

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Use says what the steps after preprocessing do with a pass.
type Use struct {
	Debug   bool // they write line tables or debug information
	Strict  bool // they turn warnings into errors, and some warnings are about indentation
	Rereads bool // they compile the sources, and not the preprocessed text
}

// Key adds the pass to view.Tokens, and notes what else of the sources can reach the result.
// It follows Retrace, and returns the hash of this pass alone.
func (t *Trace) Key(view *toolchain.View, use Use) digest.Sum {
	fields := []string{t.tokens.Sum().String()}
	if use.Strict || t.strict {
		fields = append(fields, t.layout.Sum().String())
	}
	positions := use.Debug || t.usesPositions || use.Rereads && t.namesLambdas
	if positions {
		fields = append(fields, digest.Of(t.text).String())
		view.EmbedsRoot = view.EmbedsRoot || use.Debug ||
			slices.ContainsFunc(t.roots, func(root string) bool { return bytes.Contains(t.text, []byte(root)) })
	}
	// Preprocessed text keeps lines, but not columns.
	if use.Rereads && (positions || t.macros.unsure) {
		view.Sensitivity = max(view.Sensitivity, toolchain.SourceTokens)
	}
	own := digest.OfFields(fields...)
	view.Tokens, view.Lines = digest.OfFields(view.Tokens.String(), own.String()), append(view.Lines, t.lines)
	view.EmbedsRoot = view.EmbedsRoot || t.embedsRoot
	t.noteAssembly(view)
	if t.imports {
		view.Volatile = "it uses #import"
	}
	if t.readsClock(view) {
		view.Volatile = "it uses __DATE__, __TIME__ or __TIMESTAMP__"
	}
	return own
}

// noteAssembly adds the files that inline assembly names, in each folder where the assembler looks.
// It can compute names too, so the list may fall short.
func (t *Trace) noteAssembly(view *toolchain.View) {
	view.Incbin = view.Incbin || len(t.assembly) > 0
	for i, name := range strings.Split(string(t.assembly), `"`) {
		if i%2 == 0 {
			continue
		}
		view.Data = append(view.Data, t.cmd.Abs(name))
		for _, folder := range view.Chain {
			view.Data = append(view.Data, toolchain.Command{Dir: folder}.Abs(name))
		}
	}
}

// readsClock reports whether a time macro may have been expanded: the text holds a date or a time,
// and either a source names such a macro or, as when ## spells its name, nobody wrote that date.
func (t *Trace) readsClock(view *toolchain.View) bool {
	if len(t.clocks) == 0 {
		return false
	}
	unwritten := slices.Clone(t.clocks)
	names := func(text string) bool {
		unwritten = slices.DeleteFunc(unwritten, func(clock string) bool { return strings.Contains(text, clock) })
		return strings.Contains(text, "__DATE__") || strings.Contains(text, "__TIME__") || strings.Contains(text, "__TIMESTAMP__")
	}
	return names(strings.Join(view.Defines, " ")) || slices.ContainsFunc(view.Sources, func(path string) bool {
		text, _ := os.ReadFile(path) // The record will say that it is unreadable.
		return names(string(text))
	}) || len(unwritten) > 0
}
