package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// maxAttempts bounds the tries at a kernel whose inputs keep changing.
const maxAttempts = 5

// InputsChangedError means that no compile saw its inputs hold still.
type InputsChangedError struct{ Path string }

func (e *InputsChangedError) Error() string {
	return fmt.Sprintf("%s keeps changing while the kernel compiles; build again once it rests", e.Path)
}

// build is one call of Build.
type build struct {
	*Engine
	Request
	miss    Miss
	earlier *record.StatCache // from before any compiler ran
	since   time.Time
	// compiled holds the results that its earlier attempts made, which a later one may then find.
	compiled map[cache.Key]bool
}

// Build returns the result that the job gives now, compiling only if nothing less proves one.
// Its error is the context's, a *InputsChangedError, a *cache.WriteError, or a compiler that cannot start.
func (e *Engine) Build(ctx context.Context, req Request) (*Result, error) {
	checker := e.NewChecker()
	found := checker.Find(ctx, req)
	if req.ForBuild && found.SideEffect != "" {
		return &Result{Miss: Miss{Cause: Unprovable, Reason: found.SideEffect}}, nil
	} else if found.Status != Missing {
		return found, nil
	}
	b := build{Engine: e, Request: req, miss: found.Miss, compiled: map[cache.Key]bool{}}
	b.markStart(checker.StatCache, req.Job.Source)
	var previous *attempt
	var moved string
	for n := range maxAttempts {
		a := &attempt{build: &b, first: n == 0, previous: previous}
		result, err := a.run(ctx)
		if !errors.Is(err, errInputsChanged) {
			return result, e.asWriteError(err)
		}
		slog.Debug("the inputs changed during the attempt", "source", req.Job.Source, "attempt", n+1, "path", a.changedPath)
		moved = cmp.Or(a.changedPath, req.Job.Source)
		// The next attempt compares itself with this one, in case the clocks are wrong. It starts afresh
		// if the preprocessed source was sound, and an edit came after it.
		previous, a.previous = a, nil
		if a.validation != nil && a.validation.valid && (a.toolModification == record.Modification{} || a.first) {
			previous = nil
			b.markStart(e.disk.NewStatCache(), moved)
		}
	}
	return nil, &InputsChangedError{Path: record.Show(req.Paths.Root, moved)}
}

// markStart notes when an attempt begins. It first lets the clock pass the save that caused the build,
// so that this save is not taken for an edit made during the compile.
func (b *build) markStart(stats *record.StatCache, saved string) {
	_, _ = stats.Sum(saved)
	stats.WaitForClockTick()
	b.earlier, b.since = stats, time.Now()
}

// Verify runs the compiler as the command says, with no help from the cache, and calls use with its output.
func (e *Engine) Verify(ctx context.Context, req Request, use func(output string, outcome *toolchain.Outcome) error) error {
	req.Force = true
	return e.withAttempt(req, func(a *attempt) error {
		outcome, err := a.runCompiler(ctx)
		if err != nil {
			return err
		}
		return use(a.output, outcome)
	})
}

// Lend calls use with what a compile of the job would get, for work whose result is never stored.
func (e *Engine) Lend(req Request, use func(toolchain.BuildEnv) error) error {
	return e.withAttempt(req, func(a *attempt) error { return use(a.env) })
}

// withAttempt calls use with an attempt that is open, and that is no part of a Build.
func (e *Engine) withAttempt(req Request, use func(*attempt) error) error {
	a := &attempt{build: &build{Engine: e, Request: req, since: time.Now()}}
	if err := a.open(); err != nil {
		return err
	}
	defer a.close()
	return use(a)
}
