package rebuild

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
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

// UnknownKernelError means that no kernel has a name.
type UnknownKernelError struct{ Name string }

func (e *UnknownKernelError) Error() string { return "no kernel is called " + e.Name }

// waiter is a query whose kernels are still being checked or built.
type waiter struct {
	Query
	entries []*entry
	done    chan struct{}
}

// Sync answers a query. It never relies on the watcher.
func (l *Loop) Sync(ctx context.Context, q Query) (*model.Status, error) {
	if err := l.generators.sync(ctx, l, q); err != nil {
		return nil, err
	}
	if l.options.Watch {
		if err := l.refresh(); err != nil {
			return nil, err
		}
	}
	w := &waiter{Query: q, done: make(chan struct{})}
	if err := l.with(q.Kernels, func(entries []*entry) { l.ask(w, entries) }); err != nil {
		return nil, err
	}
	select {
	case <-w.done:
	case <-l.ctx.Done():
		return nil, ErrClosed
	case <-ctx.Done():
		l.post(func() { l.release(w) })
		return nil, ctx.Err()
	}
	if err := l.loads.sync(ctx, l, q); err != nil {
		return nil, err
	}
	if err := l.cluster.sync(ctx, l); err != nil {
		return nil, err
	}
	var status *model.Status
	var builder *engine.Engine
	err := l.do(func() { status, builder = l.status(q), l.ws.Engine })
	if err == nil && len(q.Differing) > 0 && builder.ReadsAnyVariable(q.Differing) {
		return nil, ErrOtherVariables
	}
	return status, err
}

func (l *Loop) ask(w *waiter, entries []*entry) {
	w.entries, l.waiters = entries, append(l.waiters, w)
	for _, e := range entries {
		if !w.Build {
			break
		}
		if e.asked++; w.Force {
			l.abandon(e)
		}
		e.force, e.redo = e.force || w.Force, e.redo || e.phase != running
		l.hasten(e)
	}
	l.check(entries, nil)
}

func (l *Loop) answerWaiters() {
	for _, w := range slices.Clone(l.waiters) {
		busy := func(e *entry) bool { return e.phase == checking || w.Build && e.phase != resting }
		if !slices.ContainsFunc(w.entries, busy) {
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
	l.waiters, l.sorted = slices.Delete(l.waiters, i, i+1), false
	for _, e := range w.entries {
		if w.Build {
			e.asked--
		}
	}
}

func (l *Loop) status(q Query) *model.Status {
	if l.dirty {
		l.publish()
	}
	snapshot, _ := l.Snapshot()
	status := snapshot.Status(q.Kernels)
	for _, k := range status.Kernels {
		// Only the compiler can vouch for these, and this query did not run it.
		if s := l.entries[k.Name].settled; !q.Build && k.State == model.Fresh && s != nil && s.unproven != "" && !s.blind {
			k.State, k.Outcome, k.Artifact, k.Reason = model.Stale, "", "", s.unproven
		}
	}
	return status
}

// with runs a function on the loop's goroutine with the named kernels, or all if there are no names.
func (l *Loop) with(names []string, use func([]*entry)) error {
	var unknown error
	err := l.do(func() {
		entries := slices.Clone(l.order)
		if len(names) > 0 {
			entries = nil
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if l.entries[name] == nil {
				unknown = &UnknownKernelError{name}
				return
			}
			entries = append(entries, l.entries[name])
		}
		use(entries)
		l.schedule()
		if l.dirty {
			l.publish()
		}
	})
	if err != nil {
		return err
	}
	return unknown
}

func (l *Loop) each(names []string, use func(*entry)) error {
	return l.with(names, func(entries []*entry) {
		for _, e := range entries {
			use(e)
		}
	})
}

// Rebuild starts what Sync would do for a query with Build set, and does not wait for it.
func (l *Loop) Rebuild(names []string, force bool) error {
	return l.with(names, func(entries []*entry) {
		for _, e := range entries {
			if force {
				l.abandon(e)
			}
			e.once, e.redo, e.force = true, true, e.force || force
			l.hasten(e)
		}
		l.check(entries, nil)
	})
}

// Cancel stops the compiles of some kernels, and leaves them stale.
func (l *Loop) Cancel(names []string) error {
	return l.each(names, func(e *entry) {
		if e.phase == queued || e.phase == running {
			l.abandon(e)
			l.showState(e, model.Stale, "cancelled")
			l.rest(e)
		}
	})
}

// Pin sets whether some kernels are rebuilt whatever the cap. Pins last across restarts.
func (l *Loop) Pin(names []string, pinned bool) error {
	var stored error
	err := l.with(names, func(entries []*entry) {
		pins := map[string]bool{}
		for _, name := range l.ws.Pins() {
			pins[name] = true
		}
		for _, e := range entries {
			if e.pinned, pins[e.kernel.Name] = pinned, true; pinned {
				l.hasten(e)
			} else {
				delete(pins, e.kernel.Name)
			}
			l.show(e, func(*model.Kernel) {})
		}
		l.check(entries, nil)
		stored = l.ws.SetPins(slices.Sorted(maps.Keys(pins)))
	})
	if err != nil {
		return err
	}
	return stored
}

// Pause stops or resumes background compiles. Those under way are ended, and start again on resuming.
func (l *Loop) Pause(paused bool) error {
	return l.with(nil, func([]*entry) {
		if l.paused, l.dirty = paused, true; paused {
			l.yield()
		}
	})
}

// yield puts the compiles that nobody waits for back in the queue.
func (l *Loop) yield() {
	for _, t := range l.tasks {
		if e := t.entry; e.task == t && !e.wanted() {
			probe := e.probe
			l.abandon(e)
			if e.probe = probe; probe {
				l.push(e)
			} else {
				l.enqueue(e)
			}
		}
	}
}
