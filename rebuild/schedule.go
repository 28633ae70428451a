package rebuild

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// scheduler decides which kernel compiles next.
type scheduler struct {
	queue  []*kernelState // may hold kernels that no longer wait
	sorted bool
	checks int     // checks of the cache under way
	tasks  []*task // also those that were cancelled and are still ending
	paused bool
	memory memoryGauge
	// idleDue says that a task has ended since the builder was last given idle time, and idling that it has that now.
	idleDue, idling bool
}

// rank orders the kernels that one save reaches.
type rank uint8

const (
	edited   rank = iota // its own source was saved
	pinned               // the user wants it built whatever the cap
	involved             // its code is likely to come from the edited lines
	reached
)

// capacity is what the scheduler may use now.
type capacity struct {
	local, remote int
	// background says that kernels which nobody asked for may start.
	background bool
}

func (q *scheduler) enqueue(s *kernelState) {
	s.enqueue()
	q.queue, q.sorted = append(q.queue, s), false
}

func (q *scheduler) hold(s *kernelState) {
	s.hold()
	q.queue, q.sorted = append(q.queue, s), false
}

// promote queues a kernel that the cap held, or raises the priority of the compile under way.
func (q *scheduler) promote(s *kernelState) {
	switch {
	case s.phase.pastCap():
		s.abandon(nil)
		q.enqueue(s)
	case s.task != nil && s.wanted():
		s.task.boost()
	}
	q.sorted = false
}

// requeueBackground ends the tasks that nobody waits for, and puts their kernels back in the queue.
func (q *scheduler) requeueBackground() {
	for _, t := range q.tasks {
		if s := t.state; s.task == t && !s.wanted() {
			pastCap := s.phase.pastCap()
			s.abandon(nil)
			if pastCap {
				q.hold(s)
			} else {
				q.enqueue(s)
			}
		}
	}
}

// byUrgency orders the queue: what someone waits for, then the newest save, then by rank.
func byUrgency(a, b *kernelState) int {
	return cmp.Or(
		lists.TrueFirst(a.wanted(), b.wanted()), lists.TrueFirst(a.phase != held, b.phase != held),
		cmp.Compare(b.lastSave(), a.lastSave()), cmp.Compare(a.rank, b.rank), project.ByUse(a.kernel, b.kernel), cmp.Compare(a.kernel.Name, b.kernel.Name))
}

// next returns the kernel to start, and where. It returns nil if none can start.
func (q *scheduler) next(c capacity) (*kernelState, Site) {
	local, remote := q.count(Here) < c.local, q.count(OnCluster) < c.remote
	if !local && !remote {
		return nil, Here
	}
	if !q.sorted {
		slices.SortFunc(q.queue, byUrgency)
		q.queue, q.sorted = slices.Compact(q.queue), true
	}
	for len(q.queue) > 0 && !q.queue[0].phase.waiting() {
		q.queue = q.queue[1:]
	}
	allowed := func(s *kernelState) bool { return s.wanted() || c.background }
	if len(q.queue) == 0 || !allowed(q.queue[0]) {
		return nil, Here
	}
	if local && q.count(Here) > 0 && !q.memory.current() {
		return nil, Here
	}
	if local && q.fitsMemory(q.queue[0]) {
		return q.queue[0], Here
	}
	// The edited kernel stays here, since a job takes longer to start than a slot to come free.
	mayLeave := func(s *kernelState) bool {
		return s.phase == queued && s.rank != edited && !s.request.localOnly && allowed(s)
	}
	if remote {
		if i := slices.IndexFunc(q.queue, mayLeave); i >= 0 {
			return q.queue[i], OnCluster
		}
	}
	return nil, Here
}

func (q *scheduler) count(where Site) (n int) {
	for _, t := range q.tasks {
		if t.site == where {
			n++
		}
	}
	return n
}

// admit decides what becomes of a kernel that needs the compiler. Past the cap, one that was
// built before is still preprocessed, as the edit may not matter to it.
func (l *Loop) admit(s *kernelState) {
	switch {
	case !s.wanted() && !s.pinned && s.rank != edited && !l.Workspace().InFocus(s.kernel):
		slog.Debug("out of focus", "kernel", s.kernel.Name)
	case s.wanted() || l.options.Watch && (s.pinned || !s.inSave() || s.item.charge()):
		l.scheduler.enqueue(s)
		return
	case l.options.Watch:
		slog.Debug("past the cap", "kernel", s.kernel.Name, "save", s.lastSave())
		s.item.set.held = append(s.item.set.held, s.item)
		if s.built {
			l.scheduler.hold(s)
			return
		}
	}
	l.finish(s)
}

// schedule starts as many waiting kernels as there is room for.
func (l *Loop) schedule() {
	c := capacity{local: l.Workspace().Slots(), background: !l.scheduler.paused && !l.exec.running}
	for _, port := range l.ports {
		c.remote += port.news.RemoteSlots
	}
	for s, where := l.scheduler.next(c); s != nil; s, where = l.scheduler.next(c) {
		l.start(s, where)
	}
	if g := &l.scheduler.memory; g.wanted && !g.reading {
		g.reading = true
		l.measureMemory(func() { g.reading = false })
	}
	l.useIdleTime()
}

// useIdleTime lets the compilers prepare for the next save, once the work on the last is over.
func (l *Loop) useIdleTime() {
	q := &l.scheduler
	if !q.idleDue || q.idling || len(q.tasks)+len(q.queue) > 0 {
		return
	}
	q.idleDue, q.idling = false, true
	l.workers.Go(func() {
		l.options.Builder.Idle(l.ctx)
		l.post(func() { q.idling = false })
	})
}
