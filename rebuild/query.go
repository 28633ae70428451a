package rebuild

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
)

// Query asks for the state of some kernels, as the disk has it now.
type Query struct {
	// Kernels are exact names. None means all.
	Kernels []string
	// Build brings them up to date first, whatever the cap and the pause.
	Build bool
	// Force, with Build, compiles even what the cache has.
	Force bool
	// Differing names the variables that have other values for the asker than for this process.
	Differing []string
}

// ErrOtherVariables means that the answer would not hold for the asker.
var ErrOtherVariables = errors.New("a compiler reads a variable that has another value in the server")

// waiter is a query whose kernels are still being checked or built.
type waiter struct {
	Query
	states []*kernelState
	done   chan struct{}
}

// Sync answers a query. It never relies on the watcher.
func (l *Loop) Sync(ctx context.Context, q Query) (*model.Status, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.ctx, func() { cancel(ErrClosed) })()
	for _, port := range l.ports {
		if err := port.source.Prepare(ctx, q); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	w := &waiter{Query: q, done: make(chan struct{})}
	if err := l.with(q.Kernels, func(states []*kernelState) { l.ask(w, states) }); err != nil {
		return nil, err
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		l.post(func() { l.release(w) })
		return nil, context.Cause(ctx)
	}
	for _, port := range l.ports {
		if q.Build {
			port.deliver()
		}
		if err := cmp.Or(port.source.Finish(ctx, q), ctx.Err()); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	var status *model.Status
	// The names are looked up again, since a status that left out a kernel which has gone would be a good one.
	if err := l.with(q.Kernels, func([]*kernelState) { status = l.status(q) }); err != nil {
		return nil, err
	}
	if len(q.Differing) > 0 && l.Workspace().Engine.ReadsAnyVariable(q.Differing) {
		return nil, ErrOtherVariables
	}
	return status, nil
}

func (l *Loop) ask(w *waiter, states []*kernelState) {
	w.states, l.waiters = states, append(l.waiters, w)
	if w.Build {
		for _, s := range states {
			s.askers++
			s.demand(w.Force)
			l.scheduler.promote(s)
		}
	}
	l.check(states, nil)
}

func (l *Loop) answerWaiters() {
	for _, w := range slices.Clone(l.waiters) {
		busy := func(s *kernelState) bool { return s.phase.inCheck() || w.Build && !s.phase.idle() }
		if !slices.ContainsFunc(w.states, busy) {
			l.release(w)
			close(w.done)
		}
	}
}

func (l *Loop) release(w *waiter) {
	i := slices.Index(l.waiters, w)
	if i < 0 {
		return
	}
	l.waiters, l.scheduler.sorted = slices.Delete(l.waiters, i, i+1), false
	if w.Build {
		for _, s := range w.states {
			s.askers--
		}
	}
}

func (l *Loop) status(q Query) *model.Status {
	status := l.publish().Status(q.Kernels)
	for _, k := range status.Kernels {
		// Only the compiler can vouch for these, and this query did not run it.
		if s := l.kernels.byName[k.Name]; !q.Build && s.is(model.Fresh) && s.result.Result.Unproven != "" && !s.result.Result.Incomplete {
			k.State, k.Outcome, k.Artifact, k.Reason = model.Stale, "", "", s.result.Result.Unproven
		}
	}
	return status
}
