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
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// Describe returns what is known of a kernel before anything has been checked.
func (w *Workspace) Describe(k *project.Kernel) model.Kernel {
	k = w.Current(k)
	m := model.Kernel{Name: k.Name, Source: k.Source, Arch: k.Arch, Origin: k.Origin, State: model.Stale, Command: commandLine(k, w.Env)}
	m.Compiler, m.Roots, m.Guessed = filepath.Base(k.Job.Command.Args[0]), k.Roots, k.GuessedFlags
	m.Optional = k.IsGuess() || k.Blocked == "" && k.Bundle != nil && k.Publish == "" || k.Function != "" && k.Origin == model.Guessed
	if k.Tuning != "" {
		m.Notes = append(m.Notes, string(k.Tuning))
	}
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
func (w *Workspace) Check(checker *engine.Checker, k *project.Kernel) *Report {
	r := &Report{Kernel: w.Describe(k), Result: &engine.Result{}}
	if r.Kernel.State == model.Unavailable {
		return r
	}
	r.Result = checker.Check(w.Request(k))
	p := reporter{Workspace: w, checker: checker, k: k, r: r}
	if r.Result.Status == engine.Missing {
		r.History = w.History.Kernel(k.Name)
		p.recallFailure()
	} else {
		p.addToHistory()
	}
	return p.describe()
}

// Holds reports whether all that an attempt is known to have depended on is as it was.
func (w *Workspace) Holds(checker *engine.Checker, k *project.Kernel, inputs digest.Sum) (*record.Record, bool) {
	in, _ := w.History.Inputs(inputs)
	rec, err := w.History.Record(in)
	if err != nil || history.Identify(w.Request(k).Recipe(), rec) != inputs {
		return nil, false
	}
	return rec, max(checker.Compare(rec.Inside, k.Job.Command).Level, checker.Compare(rec.Outside, k.Job.Command).Level) <= record.Restamped
}

// Build brings a kernel up to date. req comes from Request. Its errors are those of engine.Build.
// scanned lists the files that the graph knows the kernel to read, and may be nil: they stand in
// for the record of a command whose reading kdev cannot see.
func (w *Workspace) Build(ctx context.Context, k *project.Kernel, req engine.Request, scanned []string) (*Report, error) {
	if r := (&Report{Kernel: w.Describe(k), Result: &engine.Result{}}); r.Kernel.State == model.Unavailable {
		return r, nil
	}
	result, err := w.compile(ctx, k, req, scanned)
	if err != nil {
		return nil, err
	}
	return w.Accept(ctx, k, req, result)
}

// compile gives a result with a record, unless it is missing.
func (w *Workspace) compile(ctx context.Context, k *project.Kernel, req engine.Request, scanned []string) (*engine.Result, error) {
	// Made first, so that an edit during the compile outdates it.
	guess := toolchain.Inputs{Data: append(scanned[:len(scanned):len(scanned)], k.Job.Source), Tools: []string{k.Job.Program}}
	standIn := w.Engine.NewChecker().Describe(&toolchain.Preprocessed{Inputs: guess}, k.Deps, req.Paths)
	result, err := w.Engine.Build(ctx, req)
	if err != nil {
		if _, unwritable := errors.AsType[*cache.WriteError](err); unwritable || ctx.Err() != nil {
			return nil, err
		}
		if _, changing := errors.AsType[*engine.InputsChangedError](err); changing {
			return nil, err
		}
		result = &engine.Result{Status: engine.Failed, Outcome: model.Compiled, Stderr: fmt.Appendf(nil, "kdev: error: %v\n", err)}
	}
	if result.Record == nil && result.Status != engine.Missing {
		result.Record, result.Incomplete = &standIn.Record, true
	}
	return result, nil
}

// Accept reports on a result that the engine gave for a request, and adds it to the history.
// A guess that failed may be compiled again with a remedy, and as it was committed.
func (w *Workspace) Accept(ctx context.Context, k *project.Kernel, req engine.Request, result *engine.Result) (*Report, error) {
	p := reporter{Workspace: w, k: k}
	if result.Status == engine.Failed && result.Record != nil && k.IsGuess() && !req.NoCompile {
		g := failedGuess{w, k, req, result}
		var err error
		if p.blame, err = g.judge(ctx); err != nil {
			return nil, err
		}
		result = g.result
	}
	p.checker, p.r = w.Engine.NewChecker(), &Report{Kernel: w.Describe(k), Result: result}
	if result.Status == engine.Missing {
		p.r.History = w.History.Kernel(k.Name)
	} else {
		p.addToHistory()
	}
	return p.describe(), nil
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

// Diagnostics parses a kernel's log.
func (w *Workspace) Diagnostics(k *project.Kernel, log []byte) []model.Diagnostic {
	if len(log) == 0 {
		return nil
	}
	return compilerlog.Parse(log, func(file string) string { return w.Show(k.Job.Command.Abs(file)) })
}

// Producer says how far the layout of a kernel's output is known.
func Producer(k *project.Kernel) gpubin.Producer {
	if _, known := k.Job.Family.(toolchain.Inspector); known {
		return gpubin.KnownCompiler
	}
	return gpubin.UnknownCommand
}

// Code returns the device code of one of a kernel's builds, or nil for no build.
func (w *Workspace) Code(k *project.Kernel, b *history.Build) (*gpubin.Binary, error) {
	if b == nil {
		return nil, nil
	}
	return w.History.Code(b.Artifact, w.Store.Path(b.Artifact), Producer(k))
}
