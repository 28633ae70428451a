package workspace

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// Committed says how a failing kernel fares with its sources as they were committed.
type Committed uint8

// The answers.
const (
	NotCommitted      Committed = iota // git does not have its source, or the trial could not be made
	Unedited                           // its sources are those of the commit
	CommittedCompiles                  // so an edit broke it
	CommittedFails
)

// TryCommitted compiles a kernel as it was committed, if that differs. files are those that it may read.
type TryCommitted func(ctx context.Context, w *Workspace, k *project.Kernel, files []string) Committed

// Current returns a kernel with the remedies that its errors have asked for since the project was loaded.
func (w *Workspace) Current(k *project.Kernel) *project.Kernel {
	if amended, found := w.amended.Load(k); found {
		return amended.(*project.Kernel)
	}
	return k
}

// failedGuess works out why a guessed command failed, and mends it where it can.
type failedGuess struct {
	*Workspace
	loaded *project.Kernel // as the project has it
	req    engine.Request
	result *engine.Result
}

// mend tries the remedies that the errors ask for, and leaves the last result in g. If that is still a
// failure, it returns whose fault it is.
func (g *failedGuess) mend(ctx context.Context) (*history.Blame, error) {
	k := g.Current(g.loaded)
	past := g.History.Kernel(k.Name)
	if f := past.Failure; f != nil && f.Blame != nil && !g.req.Force && bytes.HasPrefix(g.result.Log(), f.Log) && f.Inputs == history.Identify(g.req.Recipe(), g.result.Record) {
		return f.Blame, nil
	}
	worked := g.builtWithSameFlags(past)
	for g.result.Status == engine.Failed {
		k = g.Current(g.loaded)
		messages := g.Results().Diagnostics(k, g.result.Log())
		first := model.FirstError(messages)
		if first == nil || g.result.Exit.Killed() {
			return &history.Blame{}, nil
		}
		remedy, lack := compilerlog.Remedy(*first), compilerlog.Lack(*first, g.lineOf(*first))
		committed := CommittedCompiles
		if !worked {
			committed = g.asCommitted(ctx, k)
		}
		inherited := committed == Unedited || committed == CommittedFails
		if remedy == "" && lack == "" && inherited {
			remedy = toolchain.NewerStandard // An old standard shows as all kinds of error.
		}
		// Relocatable code would hide a definition that the edit lost.
		if remedy != "" && (remedy != toolchain.Relocatable || committed != CommittedCompiles) {
			if helped, err := g.try(ctx, k.With(remedy), *first); err != nil {
				return nil, err
			} else if helped {
				continue
			}
		}
		if !inherited && (committed != NotCommitted || lack == "") {
			return &history.Blame{Lack: lack}, ctx.Err()
		}
		return &history.Blame{Guess: true, Lack: g.cause(k, messages, *first, lack)}, ctx.Err()
	}
	return nil, nil
}

// builtWithSameFlags leaves out the include roots, which follow the user's edits.
func (g *failedGuess) builtWithSameFlags(past history.Kernel) bool {
	last := past.Last()
	if last == nil {
		return false
	}
	in, known := g.History.Inputs(last.Inputs)
	flags := func(recipe []string) []string {
		return lists.Without(recipe, func(line string) bool { return toolchain.HasPrefix(line, "search ", "flag -I") })
	}
	return !known || slices.Equal(flags(in.Recipe), flags(g.req.Recipe()))
}

// asCommitted asks git, and without it takes sources that are as they were unpacked for unedited.
func (g *failedGuess) asCommitted(ctx context.Context, k *project.Kernel) Committed {
	files, absent := g.Graph.Files(k.Name)
	if g.TryCommitted != nil {
		if committed := g.TryCommitted(ctx, g.Workspace, k, slices.Concat(files, absent)); committed != NotCommitted {
			return committed
		}
	}
	if len(files) > 0 && !slices.ContainsFunc(files, func(path string) bool { return filesys.Within(path, g.Root) && !isUnpacked(path) }) {
		return Unedited
	}
	return NotCommitted
}

// isUnpacked reports whether a file is as an archive or a package left it. Those date a file before its arrival, and editors do not.
func isUnpacked(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && time.Duration(stat.Ctim.Nano()-stat.Mtim.Nano()) > time.Hour
}

// try compiles an amended kernel, which may be nil, and keeps it if it gets past an error.
func (g *failedGuess) try(ctx context.Context, amended *project.Kernel, before model.Diagnostic) (helped bool, err error) {
	if amended == nil {
		return false, nil
	}
	req := g.req
	req.Job = amended.Job
	result, err := g.Builder().compile(ctx, amended, req, nil)
	if err != nil {
		return false, err
	}
	if after := model.FirstError(g.Results().Diagnostics(amended, result.Log())); result.Status != engine.Good && (after == nil || sameError(before, *after)) {
		return false, nil
	}
	g.req, g.result = req, result
	g.amended.Store(g.loaded, amended)
	if err := project.KeepRemedies(g.StateDir, amended); err != nil {
		slog.Debug("the remedy will have to be found again", "kernel", amended.Name, "error", err)
	}
	return true, nil
}

// sameError goes by the words too, as an assembler's error has no place in the source.
func sameError(a, b model.Diagnostic) bool {
	return a.Line == b.Line && (a.Message == b.Message || a.Line > 0 && a.File == b.File && a.Column == b.Column)
}
