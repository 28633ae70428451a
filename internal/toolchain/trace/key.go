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
// It follows Retrace.
func (t *Trace) Key(view *toolchain.View, use Use) {
	fields := []string{view.Tokens.String(), t.tokens.Sum().String()}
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
	view.Tokens = digest.OfFields(fields...)
	view.EmbedsRoot = view.EmbedsRoot || t.embedsRoot
	view.Incbin = view.Incbin || t.incbin
	if t.imports {
		view.Volatile = "it uses #import"
	}
	if t.readsClock(view) {
		view.Volatile = "it uses __DATE__, __TIME__ or __TIMESTAMP__"
	}
}

// readsClock reports whether a time macro was expanded, however it was spelled: the text
// then holds a date or time that nobody wrote.
func (t *Trace) readsClock(view *toolchain.View) bool {
	clocks := slices.Clone(t.clocks)
	written := func(text string) {
		clocks = slices.DeleteFunc(clocks, func(clock string) bool { return strings.Contains(text, clock) })
	}
	written(strings.Join(view.Defines, " "))
	for _, path := range slices.Backward(view.Sources) {
		if len(clocks) == 0 {
			break
		}
		if text, err := os.ReadFile(path); err == nil {
			written(string(text))
		}
	}
	return len(clocks) > 0
}
