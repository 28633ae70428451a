package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// maxRounds bounds the tries at a kernel whose inputs keep moving.
const maxRounds = 5

// RestlessError means that no compile saw its inputs hold still.
type RestlessError struct{ Path string }

func (e *RestlessError) Error() string {
	return fmt.Sprintf("%s keeps changing while the kernel compiles; build again once it rests", e.Path)
}

// build is one call of Build.
type build struct {
	*Engine
	Request
	miss    Miss
	earlier *record.Sight // from before any compiler ran
	since   time.Time
	// compiled says that an earlier round made a result, which a later one may then find.
	compiled map[cache.Key]bool
}

// Build returns the result that the job gives now, compiling only if nothing less proves one.
// Its error is the context's, a *RestlessError, a *cache.WriteError, or a compiler that cannot start.
func (e *Engine) Build(ctx context.Context, req Request) (*Result, error) {
	look := e.Look()
	b := build{Engine: e, Request: req, miss: Miss{Cause: Forced, Reason: "asked to compile again"}, compiled: map[cache.Key]bool{}}
	if !req.Force {
		found := look.Check(req)
		if req.ForBuild && found.SideEffect != "" {
			return &Result{Miss: Miss{Cause: Unprovable, Reason: found.SideEffect}}, nil
		}
		if b.miss = found.Miss; found.Status == Missing && req.Shared != nil {
			found = look.CheckShared(ctx, req)
		}
		if found.Miss = b.miss; found.Status != Missing {
			return found, nil
		}
	}
	b.startClock(look.Sight, req.Job.Source)
	var previous *round
	var moved string
	for n := range maxRounds {
		r := &round{build: &b, first: n == 0, previous: previous}
		result, err := r.run(ctx)
		if !errors.Is(err, errMoved) {
			return result, e.blameDisk(err)
		}
		previous, r.previous, moved = r, nil, cmp.Or(r.moved, req.Job.Source)
		if r.proof != nil && r.proof.steady && (r.toolStir == record.Stir{} || r.first) { // The view was sound, and an edit came after it.
			previous = nil
			b.startClock(e.disk.Look(), moved)
		}
	}
	return nil, &RestlessError{Path: record.Show(req.Places.Root, moved)}
}

// startClock makes sure that the save which caused a build does not look like one made during it.
func (b *build) startClock(sight *record.Sight, saved string) {
	_, _ = sight.Sum(saved)
	sight.Settle()
	b.earlier, b.since = sight, time.Now()
}

// Verify runs the compiler as the command says, with no help from the cache, and calls use with its output.
func (e *Engine) Verify(ctx context.Context, req Request, use func(output string, outcome *toolchain.Outcome) error) error {
	req.Force = true
	r := &round{build: &build{Engine: e, Request: req, since: time.Now()}}
	if err := r.open(); err != nil {
		return err
	}
	defer r.close()
	outcome, err := r.runCompiler(ctx)
	if err != nil {
		return err
	}
	return use(r.output, outcome)
}
