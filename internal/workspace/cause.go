package workspace

import (
	"cmp"
	"os"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/switches"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// cause words what a guessed command lacks, once its sources are known to be right. It is "" if nothing tells.
// stated is what the first error says by itself, or "".
func (g *failedGuess) cause(k *project.Kernel, messages []model.Diagnostic, first model.Diagnostic, stated string) string {
	search := sync.OnceValue(func() *switches.Search { return switches.NewSearch(k.Job) })
	undefined := compilerlog.Undefined(first, g.lineOf(first))
	if undefined != "" {
		lack := describeSwitch(search().Find(undefined).Switch)
		if lack != "" && !strings.Contains(first.Message, undefined) { // Nothing else would name it, and the build may define it directly.
			return "the macro " + undefined + ", or " + lack
		} else if lack != "" {
			return lack
		}
	}
	at := first
	if at.Line == 0 { // It is about the source as a whole.
		at.File, at.Line = k.Source, 1
	}
	if lack := cmp.Or(stated, compilerlog.LikelyLack(messages, first, g.lineOf(at)), g.lackedIncluder(k, undefined)); lack != "" {
		return lack
	}
	return g.laterSwitch(search(), messages)
}

// maxTracedErrors stops before the errors that only follow from earlier ones.
const maxTracedErrors = 8

// laterSwitch is for a first error that names nothing, such as "no instance of overloaded function". It looks
// among the first errors for one at a name of which every declaration is turned off.
func (g *failedGuess) laterSwitch(search *switches.Search, messages []model.Diagnostic) string {
	failures := model.OfSeverity(messages, model.Error)
	for _, d := range lists.First(failures, maxTracedErrors) {
		line := g.lineOf(d)
		name := cmp.Or(compilerlog.Undefined(d, line), nameAt(line, d.Column))
		if name == "" {
			continue
		}
		if found := search.Find(name); !found.Present && len(found.AnyOf) > 0 {
			return describeSwitch(found.Switch)
		}
	}
	return ""
}

// nameAt returns the identifier that starts at a column, or "".
func nameAt(line string, column int) string {
	if column < 1 || column > len(line) {
		return ""
	}
	lexer := cpp.NewLexer([]byte(line[column-1:]))
	if token := lexer.Next(); token.Kind == cpp.Identifier {
		return token.Text()
	}
	return ""
}

func describeSwitch(off switches.Switch) string {
	if len(off.AnyOf) == 1 {
		return compilerlog.Macros(append(off.AnyOf, off.Also...), "and")
	}
	return compilerlog.Macros(off.AnyOf, "or")
}

// lackedIncluder is for a source that has a main, and so is a kernel, but is written to be included by another.
func (g *failedGuess) lackedIncluder(k *project.Kernel, undefined string) string {
	if undefined == "" {
		return ""
	}
	for _, name := range g.Graph.Affected(k.Job.Source) {
		if other := g.Kernel(name); other != nil && other.Source != k.Source {
			if text, _ := os.ReadFile(other.Job.Source); cpp.HasWord(text, undefined) {
				return undefined + ", from a source that includes it, such as " + other.Source
			}
		}
	}
	return ""
}

// lineOf returns the source line that a message is on, or "".
func (g *failedGuess) lineOf(d model.Diagnostic) string {
	if d.Line < 1 || !filesys.IsFile(g.Abs(d.File)) {
		return ""
	}
	text, _ := os.ReadFile(g.Abs(d.File)) // Without the line, less is named.
	if lines := strings.SplitN(string(text), "\n", d.Line+1); len(lines) >= d.Line {
		return lines[d.Line-1]
	}
	return ""
}

// excuse words a failure that is the guess's fault.
func excuse(blame *history.Blame, first model.Diagnostic) (lack, reason string) {
	lack = cmp.Or(blame.Lack, "the build's own flags")
	if blame.Lack == "" {
		return lack, "needs flags: as committed, it does not compile with guessed ones (" + first.String() + ")"
	}
	return lack, "needs flags: it lacks " + lack + " (" + first.String() + ")"
}
