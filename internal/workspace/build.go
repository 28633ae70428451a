package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Report is where a kernel stands after a check or a build.
type Report struct {
	Kernel model.Kernel
	Result *engine.Result // never nil; its Status is Missing for a kernel that is stale or has no compiler
	// Inputs identifies the recipe and the record. It is zero without a result.
	Inputs  digest.Sum
	History history.Kernel
	// New says that this report added a build to the history.
	New bool
	// Retry says that the result is only remembered for display, so a build would try again.
	Retry bool
	// Trouble is a fault beside the result, such as a history that could not be written.
	Trouble error
}

// Describe returns what is known of a kernel before anything has been checked.
func (w *Workspace) Describe(k *project.Kernel) model.Kernel {
	m := model.Kernel{Name: k.Name, Source: k.Source, Arch: k.Arch, Origin: k.Origin, State: model.Stale, Command: w.commandLine(k)}
	m.Optional = k.Blocked == "" && (k.Origin == model.Guessed || k.Bundle != nil && k.Publish == "")
	if k.GuessedFlags {
		m.Notes = append(m.Notes, "guessed flags")
	}
	if k.Job.CheckOnly() {
		m.Notes = append(m.Notes, "check only")
	}
	switch {
	case k.Blocked != "":
		m.State, m.Reason = model.Unavailable, k.Blocked
	case k.Job.Program == "":
		m.State, m.Reason = model.Unavailable, filepath.Base(k.Job.Command.Args[0])+" is not installed"
	}
	return m
}

// Check reports on a kernel from the cache, the history and the disk. It runs no program.
func (w *Workspace) Check(look *engine.Checker, k *project.Kernel) *Report {
	r := &Report{Kernel: w.Describe(k), Result: &engine.Result{}}
	if r.Kernel.State == model.Unavailable {
		return r
	}
	if r.Result = look.Check(w.Request(k)); r.Result.Status != engine.Missing {
		w.Lull.witness(k, r)
		return w.settle(look, k, r)
	}
	r.History = w.History.Kernel(k.Name)
	w.recallFailure(look, k, r)
	return w.finish(look, k, r)
}

// recallFailure shows a failure that the cache does not keep, for as long as its inputs stay the same.
func (w *Workspace) recallFailure(look *engine.Checker, k *project.Kernel, r *Report) {
	failure := r.History.Failure
	if failure == nil {
		return
	}
	if rec, holds := w.Holds(look, k, failure.Inputs); holds {
		r.Result = &engine.Result{Status: engine.Failed, Outcome: model.Hit, Stderr: failure.Log, Record: rec, Incomplete: true}
		r.Result.Reason, r.Inputs, r.Retry = failure.Reason, failure.Inputs, true
	}
}

// Holds reports whether all that an attempt is known to have depended on is as it was.
func (w *Workspace) Holds(look *engine.Checker, k *project.Kernel, inputs digest.Sum) (*record.Record, bool) {
	in, _ := w.History.Inputs(inputs)
	rec, err := w.History.Record(in)
	if err != nil || history.Identify(w.Request(k).Recipe(), rec) != inputs {
		return nil, false
	}
	return rec, max(look.Compare(rec.Inside, k.Job.Command).Level, look.Compare(rec.Outside, k.Job.Command).Level) <= record.Restamped
}

// Build brings a kernel up to date. req comes from Request. Its errors are those of engine.Build.
// scanned lists the files that the graph knows the kernel to read, and may be nil: they stand in
// for the record of a command whose reading kdev cannot see.
func (w *Workspace) Build(ctx context.Context, k *project.Kernel, req engine.Request, scanned []string) (*Report, error) {
	if r := (&Report{Kernel: w.Describe(k), Result: &engine.Result{}}); r.Kernel.State == model.Unavailable {
		return r, nil
	}
	// Made first, so that an edit during the compile outdates it.
	guess := toolchain.Inputs{Data: append(scanned[:len(scanned):len(scanned)], k.Job.Source), Tools: []string{k.Job.Program}}
	standIn := w.Engine.NewChecker().Describe(&toolchain.Preprocessed{Inputs: guess}, k.Deps, req.Paths)
	if req.Force {
		defer w.endLulls()
	}
	result, err := w.Engine.Build(ctx, req)
	if err != nil {
		if _, unwritable := errors.AsType[*cache.WriteError](err); unwritable || ctx.Err() != nil {
			return nil, err
		}
		if _, restless := errors.AsType[*engine.InputsChangedError](err); restless {
			return nil, err
		}
		result = &engine.Result{Status: engine.Failed, Outcome: model.Compiled, Stderr: fmt.Appendf(nil, "kdev: error: %v\n", err)}
	}
	if result.Record == nil && result.Status != engine.Missing {
		result.Record, result.Incomplete = &standIn.Record, true
	}
	return w.Accept(k, result), nil
}

// Accept reports on a result that the engine gave for a kernel, and adds it to the history.
func (w *Workspace) Accept(k *project.Kernel, result *engine.Result) *Report {
	r, look := &Report{Kernel: w.Describe(k), Result: result}, w.Engine.NewChecker()
	if result.Status == engine.Missing {
		r.History = w.History.Kernel(k.Name)
		return w.finish(look, k, r)
	}
	return w.settle(look, k, r)
}

// settle files a result in the history.
func (w *Workspace) settle(look *engine.Checker, k *project.Kernel, r *Report) *Report {
	result, recipe := r.Result, w.Request(k).Recipe()
	r.Inputs, r.History = history.Identify(recipe, result.Record), w.History.Kernel(k.Name)
	last, failure := r.History.Last(), r.History.Failure
	switch {
	case result.Status == engine.Good && failure == nil && last != nil && last.Inputs == r.Inputs && last.Key == result.Key && last.Artifact == result.Artifact:
		return w.finish(look, k, r)
	case result.Status == engine.Failed && failure != nil && failure.Inputs == r.Inputs && result.Outcome != model.Compiled:
		result.Reason = failure.Reason
		return w.finish(look, k, r)
	}
	result.Reason = w.reason(look, k, r)
	kept := w.History.KeepInputs(recipe, result.Record)
	if result.Status == engine.Failed {
		r.History, r.Trouble = w.History.SetFailure(k.Name, history.Failure{Reason: result.Reason, Inputs: r.Inputs, Log: result.Log()})
		r.Retry = result.Key == cache.Key{}
	} else {
		r.History, r.Trouble = w.History.AddBuild(k.Name, history.Build{
			Outcome: result.Outcome, Reason: result.Reason, Inputs: r.Inputs, Host: result.Host, Key: result.Key, Artifact: result.Artifact,
			Duration: result.Duration, PeakMemory: result.Exit.PeakMemory,
		})
		r.New = last == nil || last.Inputs != r.Inputs || last.Artifact != result.Artifact
	}
	if kept != nil {
		r.Trouble = kept
	}
	return w.finish(look, k, r)
}

// Log returns the compiler's output for a report: of its result, or else of the kernel's latest attempt.
func (w *Workspace) Log(k *project.Kernel, r *Report) []byte {
	switch last := r.History.Last(); {
	case r.Result.Status != engine.Missing:
		return r.Result.Log()
	case r.History.Failure != nil:
		return r.History.Failure.Log
	case last != nil:
		if result, err := w.Engine.Stored(last.Key, w.Request(k).Paths); err == nil {
			return result.Log()
		}
	}
	return nil
}
