package live

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (j *Judge) function(p *journal.Process, f *journal.Function, l *link, current *build) model.Launched {
	symbol := gpubin.Symbol(f.Name)
	shown := model.Launched{
		Name: gpubin.PlainName(symbol), Symbol: symbol, Launches: f.Launches(), SwappedLaunches: uint64(f.Swapped), Shape: f.Shape,
		Shapes: slices.Clone(f.Shapes), Failures: f.Failures, Verdict: model.CodeUnknown, Reason: l.trouble,
	}
	if f.Failures > 0 {
		shown.Error = errorName(l.Module.API, int(f.Error))
	}
	if l.Module.File != "" {
		shown.File = j.ws.Show(l.Module.File)
	}
	shown.FromPTX = l.running != nil && l.running.IsPTX()
	if current == nil {
		return shown
	}
	shown.Kernel, shown.Source, shown.Code, shown.Texts = current.kernel, current.source, current.id(), current.Sources
	shown.Reason = current.failure
	if current.image == nil {
		if current.broken && l.base != nil {
			shown.Verdict = model.CodeStale
		}
		return shown
	}
	own, ran := l.running.Entries[symbol].Hash, hashIn(p, f.Order, f)
	if f.Order == 0 {
		ran = own
	}
	wanted, exists := current.image.Entries[symbol]
	switch {
	case own.IsZero() || ran.IsZero():
		shown.Reason = "kdev cannot read the code that it ran"
	case wanted.Hash != ran:
		shown.Verdict, shown.Reason = j.explainDifference(l, current, exists)
		shown.Persists = persists(l, current)
		next := hashIn(p, p.Order, f)
		shown.Pending = p.Running && exists && (next == wanted.Hash || next.IsZero() && own == wanted.Hash)
		if shown.Pending && f.Graphs > 0 && own != wanted.Hash {
			shown.Pending, shown.Reason = false, graphReason
		} else if shown.Pending {
			shown.Reason = "the new code takes over at its next launch"
		} else if p.Live && p.Running && readRestarts(p)[f.Module].Code != shown.Code && journal.IsSupervised(filepath.Dir(p.Folder)) {
			shown.Pending = true // `kdev run` has yet to swap it or refuse.
		}
	case f.Graphs > 0 && own != ran:
		shown.Verdict, shown.Reason = model.CodeStale, graphReason
	case p.OpaqueGraphs && own != ran:
		shown.Reason = "a CUDA graph that kdev cannot look into may still launch the old code"
	case f.Order != 0:
		shown.Verdict = model.CodeSwapped
	default:
		shown.Verdict = model.CodeCurrent
	}
	if shown.Verdict == model.CodeCurrent || shown.Verdict == model.CodeSwapped {
		if d := cmp.Or(j.checkSpelledOut(l, current, shown.Name), j.checkCopies(current), j.checkHostSide(l, current)); d != nil {
			shown.Verdict, shown.Reason = d.verdict, d.reason
		}
	}
	return shown
}

const graphReason = "an instantiated CUDA graph holds the old code, and keeps it until the program restarts"

// persists reports whether old code came from a file that is still there, or was had although the edit came first.
func persists(l *link, current *build) bool {
	if l.Module.File != "" {
		info, err := os.Stat(l.Module.File)
		return err == nil && info.ModTime().Equal(l.made())
	}
	return !slices.ContainsFunc(current.Sources.Paths(), func(path string) bool {
		return path != current.kept && (!filesys.IsFile(path) || filesys.Placed(path).After(l.Started))
	})
}

// hashIn returns the hash of the code that an order gives a function, or zero.
func hashIn(p *journal.Process, order uint32, f *journal.Function) digest.Sum {
	for _, s := range p.Swaps(order) {
		if s.Module == f.Module && s.Name == f.Name {
			return s.Hash
		}
	}
	return digest.Sum{}
}

// explainDifference judges running code that is not what the sources give. Other flags would make it differ too.
func (j *Judge) explainDifference(l *link, current *build, exists bool) (model.CodeVerdict, string) {
	edited := j.editedSince(l, current)
	switch {
	case l.base != nil && l.base.Copy:
		return model.CodeStale, "the program compiled another text than " + current.source + ", such as an old copy"
	case l.base != nil && !exists:
		return model.CodeStale, current.source + " no longer has this function with these parameters"
	case l.base != nil && len(edited) == 0:
		return model.CodeStale, "the command or the compiler of " + current.source + " has changed"
	case l.base != nil:
		return model.CodeStale, "it was compiled before the last edit of " + model.Some(edited, 2)
	case l.Module.File != "" && len(edited) > 0:
		return model.CodeStale, fmt.Sprintf("%s was built before the last save of %s, and its code differs", j.ws.Show(l.Module.File), model.Some(edited, 2))
	case current.recorded != nil && !l.compiledHere:
		return model.CodeStale, unreproduced(current)
	case l.Module.File == "" && current.origin == model.Recorded && !l.compiledHere:
		return model.CodeStale, "the program did not compile it, as when a JIT's cache serves it, and its own options now give other code"
	}
	return model.CodeUnknown, unreproduced(current)
}

func unreproduced(current *build) string {
	if r := current.recorded; r != nil && (r.Cached || r.Overridden) {
		return "Triton's cache or an override gave it other code than its sources do; `kdev why " + workspace.Quote(current.source) + "` names the entry to remove"
	} else if r != nil {
		return "its files do not reproduce the running code: the program changes what it reads at run time"
	}
	if current.guessed {
		return "the flags of " + current.source + " were guessed, and do not reproduce the running code; build under `kdev run`, or give them in kdev.toml"
	}
	return "the command of " + current.kernel + " does not reproduce the running code; build the program again under `kdev run`"
}

// editedSince names the files of a build that are not what the running code was made from.
func (j *Judge) editedSince(l *link, current *build) (names []string) {
	before := source.Tree{}
	if l.base != nil {
		before = l.base.Sources
	} else {
		for path := range current.Sources {
			before[path], _ = j.index.At(path, l.date())
		}
	}
	for _, path := range source.Edited(before, current.Sources) {
		names = append(names, j.ws.Show(path))
	}
	return names
}
