package rebuild

import (
	"cmp"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// scheduler decides which kernel compiles next.
type scheduler struct {
	queue  []*entry // may hold kernels that are no longer queued
	sorted bool
	checks int     // unanswered questions to the cache
	tasks  []*task // also those that were cancelled and are still ending
}

// rank orders the kernels that one save reaches.
type rank uint8

const (
	edited   rank = iota // its own source was saved
	watched              // pinned
	involved             // its code is likely to come from the edited lines
	reached
)

// admit takes in a kernel that needs the compiler.
func (l *Loop) admit(e *entry, r *workspace.Report) {
	e.settled, e.again = nil, false
	l.doubt(e)
	l.show(e, func(k *model.Kernel) { k.Usual, k.Notes = r.Kernel.Usual, r.Kernel.Notes })
	l.showState(e, model.Stale, r.Kernel.Reason)
	switch {
	case e.wanted() || l.options.Watch && (e.pinned || e.place == nil || e.place.takeTurn()):
		l.enqueue(e)
	case !l.options.Watch:
		l.rest(e)
	default:
		l.hold(e)
	}
}

func (l *Loop) enqueue(e *entry) {
	e.probe = false
	l.showState(e, model.Queued, "")
	l.push(e)
}

func (l *Loop) push(e *entry) {
	if e.phase != queued {
		l.queue = append(l.queue, e)
	}
	e.phase, l.sorted = queued, false
}

// hold leaves a kernel stale, past the cap. One that was built before is still preprocessed,
// as the edit may not matter to it.
func (l *Loop) hold(e *entry) {
	e.place.wave.held = append(e.place.wave.held, e.place)
	if e.probe = e.built; e.probe {
		l.push(e)
	} else {
		l.rest(e)
	}
}

// hasten queues a kernel that was left stale, or raises the work under way on it.
func (l *Loop) hasten(e *entry) {
	switch {
	case e.probe:
		l.abandon(e)
		l.enqueue(e)
	case e.task != nil && e.wanted():
		e.task.hurry()
	}
	l.sorted = false
}

// before orders the queue: what someone waits for, then the newest save, then by rank.
func before(a, b *entry) int {
	first := func(yes bool) int {
		if yes {
			return 0
		}
		return 1
	}
	return cmp.Or(
		cmp.Compare(first(a.wanted()), first(b.wanted())), cmp.Compare(first(!a.probe), first(!b.probe)),
		cmp.Compare(b.shown.Save, a.shown.Save), cmp.Compare(a.rank, b.rank), cmp.Compare(a.kernel.Name, b.kernel.Name))
}

// schedule starts as many queued kernels as there is room for.
func (l *Loop) schedule() {
	for len(l.queue) > 0 {
		local := l.hasRoom()
		if !local && !l.cluster.hasRoom(l) {
			return
		}
		if !l.sorted {
			slices.SortFunc(l.queue, before)
			l.sorted = true
		}
		e := l.queue[0]
		switch {
		case e.phase != queued:
		case !e.wanted() && (l.paused || l.executing):
			return
		case local && l.fitsMemory(e):
			l.start(e, here)
		case !l.startRemote():
			return
		default:
			continue
		}
		l.queue = l.queue[1:]
	}
}

// startRemote sends the first kernel that may leave this machine to the cluster.
func (l *Loop) startRemote() bool {
	i := slices.IndexFunc(l.queue, func(e *entry) bool {
		return e.phase == queued && e.rank != edited && !e.probe && !e.localOnly && (e.wanted() || !l.paused && !l.executing)
	})
	if i < 0 || !l.cluster.hasRoom(l) {
		return false
	}
	l.start(l.queue[i], onCluster)
	return true
}

func (l *Loop) count(where site) (n int) {
	for _, t := range l.tasks {
		if t.site == where {
			n++
		}
	}
	return n
}

func (l *Loop) hasRoom() bool { return l.count(here) < l.ws.Slots() }

const (
	// usualPeak is what a compile that was never measured is taken to need.
	usualPeak = 512 << 20
	// rampUp is how long a compile may take to claim its memory.
	rampUp = 10 * time.Second
)

// fitsMemory reports whether one more compile leaves the machine clear of swapping. One always may run.
func (l *Loop) fitsMemory(e *entry) bool {
	if l.count(here) == 0 {
		return true
	}
	free, known := proc.AvailableMemory()
	for _, t := range l.tasks {
		if t.site == here && time.Since(t.started) < max(rampUp, t.usual) {
			free -= t.peak
		}
	}
	return !known || free > cmp.Or(e.peak, usualPeak)
}
