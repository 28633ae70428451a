package trace

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Use says what the steps after preprocessing do with a pass.
type Use struct {
	Debug   bool // they write line tables or debug information
	Strict  bool // they turn warnings into errors, and some warnings are about indentation
	Rereads bool // they compile the sources, and not the preprocessed text
}

// Key adds the pass to Preprocessed.Tokens, and notes what else of the sources can reach the result.
// It follows Retrace, and returns the hash of this pass alone.
func (t *Trace) Key(pre *toolchain.Preprocessed, use Use) digest.Sum {
	fields := []string{t.tokens.Sum().String()}
	if use.Strict || t.strict {
		fields = append(fields, t.layout.Sum().String())
	}
	positions := use.Debug || t.usesPositions || use.Rereads && t.namesLambdas
	pre.Embeds, pre.EmbedsFolder = append(pre.Embeds, t.embeds...), pre.EmbedsFolder || use.Debug
	if positions {
		text, namesFiles := t.text, use.Debug || t.usesFileNames || use.Rereads && t.namesLambdas
		for _, root := range t.roots {
			if use.Debug || namesFiles && bytes.Contains(text, []byte(root)) {
				pre.Embeds = append(pre.Embeds, root)
			} else { // Line markers spell it, and nothing reads them.
				text = bytes.ReplaceAll(text, []byte(`"`+root+"/"), []byte(`"`))
			}
		}
		fields = append(fields, digest.Of(text).String())
	}
	if use.Rereads {
		pre.Layout = digest.OfFields(pre.Layout.String(), t.layout.Sum().String(), t.spacing.Sum().String())
	}
	// Preprocessed text keeps lines, but not columns.
	if use.Rereads && (positions || t.macros.unsure) {
		pre.Sensitivity = max(pre.Sensitivity, toolchain.SourceTokens)
	}
	own := digest.OfFields(fields...)
	pre.Tokens, pre.Lines = digest.OfFields(pre.Tokens.String(), own.String()), append(pre.Lines, t.lines)
	if t.assemblesFile { // It may be one of the sources, comments and all.
		pre.Sensitivity = toolchain.SourceBytes
	}
	if t.imports {
		pre.Volatile = "it uses #import"
	}
	if t.readsClock(pre) {
		pre.Volatile = "it uses __DATE__, __TIME__ or __TIMESTAMP__"
	}
	return own
}

// readsClock reports whether a time macro may have been expanded: the text holds a date or a time,
// and either a source names such a macro or, as when ## spells its name, nobody wrote that date.
func (t *Trace) readsClock(pre *toolchain.Preprocessed) bool {
	if len(t.clocks) == 0 {
		return false
	}
	unwritten := slices.Clone(t.clocks)
	names := func(text string) bool {
		unwritten = slices.DeleteFunc(unwritten, func(clock string) bool { return strings.Contains(text, clock) })
		return strings.Contains(text, "__DATE__") || strings.Contains(text, "__TIME__") || strings.Contains(text, "__TIMESTAMP__")
	}
	return names(strings.Join(pre.Defines, " ")) || slices.ContainsFunc(pre.Sources, func(path string) bool {
		text, _ := os.ReadFile(path) // The record will say that it is unreadable.
		return names(string(text))
	}) || len(unwritten) > 0
}
