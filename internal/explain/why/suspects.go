package why

import (
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Suspects are the names of the functions, types and macros that an edit touched, and of those
// in the same file that use them. They come from the text alone, so they only ever order work.
type Suspects []string

// maxSuspects is where an edit is so wide that any kernel may be involved.
const maxSuspects = 64

// SuspectsOf compares two contents of a file. It runs no compiler.
func SuspectsOf(before, after []byte) Suspects {
	return suspectsOf(syntax.NewEdit(syntax.Parse("", before), syntax.Parse("", after)))
}

func suspectsOf(e *syntax.Edit) (names Suspects) {
	t, o := e.After, e.After.Outline()
	for _, h := range e.Hunks {
		// A deletion belongs to the line after it.
		tokens := t.TokensOfUnits(h.Units.ReplStart, max(h.Units.ReplEnd, h.Units.ReplStart+1))
		for i := tokens.First; i < tokens.End; i++ {
			for _, d := range t.At(i).Holders() {
				names = lists.AppendNew(names, d.Names...)
			}
		}
	}
	for i := 0; i < len(names) && len(names) < maxSuspects; i++ {
		for _, d := range o.All {
			if slices.Contains(d.Uses, names[i]) {
				names = lists.AppendNew(names, d.Names...)
			}
		}
	}
	return lists.First(names, maxSuspects)
}

// Name reports whether one of a kernel's entry points is a suspect.
func (s Suspects) Name(functions []model.Delta) bool {
	return slices.ContainsFunc(functions, func(f model.Delta) bool { return slices.Contains(s, gpubin.ShortName(f.Function)) })
}

// AppearIn reports whether a file mentions a suspect.
func (s Suspects) AppearIn(path string) bool {
	if len(s) == 0 {
		return false
	}
	src, _ := os.ReadFile(path) // One that is gone mentions nothing.
	return slices.ContainsFunc(s, func(name string) bool { return cpp.HasWord(src, name) })
}
