package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Builder checks and builds kernels, and files each result in the history.
type Builder struct{ ws *Workspace }

// Describe returns what is known of a kernel before anything has been checked.
func (b Builder) Describe(k *project.Kernel) model.Kernel {
	k = b.ws.Current(k)
	m := model.Kernel{Name: k.Name, Source: k.Source, Arch: k.Arch, Origin: k.Origin, State: model.Stale, Command: commandLine(k, b.ws.Env)}
	m.Compiler, m.Roots, m.Guessed, m.Advice = filepath.Base(k.Job.Command.Args[0]), k.Roots, k.GuessedFlags, k.Advice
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
func (b Builder) Check(checker *engine.Checker, k *project.Kernel) *Report {
	r := &Report{Kernel: b.Describe(k), Result: &engine.Result{}}
	if r.Kernel.State == model.Unavailable {
		return r
	}
	r.Result = checker.Check(b.ws.Request(k))
	p := reporter{Workspace: b.ws, checker: checker, k: k, r: r}
	if r.Result.Status == engine.Missing {
		r.History = b.ws.History.Kernel(k.Name)
		p.recallFailure()
	} else {
		p.addToHistory()
	}
	return p.describe()
}

// Holds reports whether all that an attempt is known to have depended on is as it was.
func (b Builder) Holds(checker *engine.Checker, k *project.Kernel, inputs digest.Sum) (*record.Record, bool) {
	in, _ := b.ws.History.Inputs(inputs)
	rec, err := b.ws.History.Record(in)
	if err != nil || history.Identify(b.ws.Request(k).Recipe(), rec) != inputs {
		return nil, false
	}
	return rec, max(checker.Compare(rec.Inside, k.Job.Command).Level, checker.Compare(rec.Outside, k.Job.Command).Level) <= record.Restamped
}

// Build brings a kernel up to date. req comes from Request. Its errors are those of engine.Build.
// scanned lists the files that the graph knows the kernel to read, and may be nil: they stand in
// for the record of a command whose reading kdev cannot see.
func (b Builder) Build(ctx context.Context, k *project.Kernel, req engine.Request, scanned []string) (*Report, error) {
	if r := (&Report{Kernel: b.Describe(k), Result: &engine.Result{}}); r.Kernel.State == model.Unavailable {
		return r, nil
	}
	result, err := b.compile(ctx, k, req, scanned)
	if err != nil {
		return nil, err
	}
	return b.Accept(ctx, k, req, result)
}

// compile gives a result with a record, unless it is missing.
func (b Builder) compile(ctx context.Context, k *project.Kernel, req engine.Request, scanned []string) (*engine.Result, error) {
	// Made first, so that an edit during the compile outdates it.
	guess := toolchain.Inputs{Data: append(slices.Clip(scanned), k.Job.Source), Tools: []string{k.Job.Program}}
	standIn := b.ws.Engine.NewChecker().Describe(&toolchain.Preprocessed{Inputs: guess}, k.Deps, req.Paths)
	result, err := b.ws.Engine.Build(ctx, req)
	if err != nil {
		_, unwritable := errors.AsType[*cache.WriteError](err)
		_, changing := errors.AsType[*engine.InputsChangedError](err)
		if unwritable || changing || ctx.Err() != nil { // These say nothing of the kernel.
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
func (b Builder) Accept(ctx context.Context, k *project.Kernel, req engine.Request, result *engine.Result) (*Report, error) {
	p := reporter{Workspace: b.ws, k: k}
	if result.Status == engine.Failed && result.Record != nil && k.IsGuess() && !req.NoCompile {
		g := failedGuess{b.ws, k, req, result}
		var err error
		if p.blame, err = g.mend(ctx); err != nil {
			return nil, err
		}
		result = g.result
	}
	p.checker, p.r = b.ws.Engine.NewChecker(), &Report{Kernel: b.Describe(k), Result: result}
	if result.Status == engine.Missing {
		p.r.History = b.ws.History.Kernel(k.Name)
	} else {
		p.addToHistory()
	}
	return p.describe(), nil
}
