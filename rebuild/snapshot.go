package rebuild

import (
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// publication is a snapshot, and a channel that is closed when there is a newer one.
type publication struct {
	snapshot *model.Snapshot
	outdated chan struct{}
}

// publisher spaces snapshots out, so that making them never takes much of the loop's time.
type publisher struct {
	dirty     bool
	notBefore time.Time
	timed     bool
}

// Snapshot returns the latest state, and a channel that is closed when there is a newer one.
// It rests on the watcher; Sync rests on the disk.
func (l *Loop) Snapshot() (*model.Snapshot, <-chan struct{}) {
	p := l.latest.Load()
	return p.snapshot, p.outdated
}

func (l *Loop) publishSoon() {
	if wait := time.Until(l.notBefore); wait > 0 && !l.idle() {
		if !l.timed {
			l.timed = true
			l.after(wait, func() { l.timed = false })
		}
		return
	}
	start := time.Now()
	if l.dirty {
		l.publish()
	}
	l.answerWaiters()
	l.follow()
	l.execIfDue()
	if l.dirty {
		l.publish()
	}
	const restFactor = 10
	l.notBefore = time.Now().Add(min(restFactor*time.Since(start), 100*time.Millisecond))
}

// idle reports whether the last event was probably the last for now.
func (l *Loop) idle() bool { return l.checks == 0 && len(l.tasks) == 0 && len(l.events) == 0 }

func (l *Loop) publish() {
	s := &model.Snapshot{
		Root: l.ws.Root, Started: l.started, Paused: l.paused, Setup: l.setup, Notices: l.allNotices(),
		Kernels: make([]*model.Kernel, len(l.order)), Generators: l.generators.shown(), Findings: l.loads.shown(),
	}
	for i, e := range l.order {
		s.Kernels[i] = e.shown
	}
	for _, w := range l.waves {
		if w.dirty {
			l.rejudge(w)
		}
		s.Saves = append(s.Saves, w.shown)
	}
	l.dirty = false
	if old := l.latest.Swap(&publication{s, make(chan struct{})}); old != nil {
		close(old.outdated)
	}
}

func (l *Loop) rejudge(w *wave) {
	wasOver := w.shown != nil && w.shown.Pending == 0
	w.shown, w.dirty = l.judge(w), false
	if !wasOver && w.shown.Pending == 0 {
		l.planExec(w)
	}
}
