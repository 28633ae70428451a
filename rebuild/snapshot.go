package rebuild

import (
	"reflect"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// pacing spaces snapshots out, so that making them never takes much of the loop's time.
type pacing struct {
	notBefore time.Time
	timerSet  bool
}

// Snapshot returns the latest state, and a channel that is closed when there is a newer one.
// It rests on the watcher; Sync rests on the disk.
func (l *Loop) Snapshot() (*model.Snapshot, <-chan struct{}) { return l.latest.Load() }

func (l *Loop) publishSoon() {
	if !l.options.Watch && l.scheduler.checks > 0 && len(l.scheduler.tasks) == 0 {
		return // A one-shot command shows nothing of its checks, and the last of them comes here again.
	}
	moreToCome := l.scheduler.checks+len(l.scheduler.tasks)+len(l.events) > 0
	if wait := time.Until(l.pacing.notBefore); wait > 0 && moreToCome {
		if !l.pacing.timerSet {
			l.pacing.timerSet = true
			l.after(wait, func() { l.pacing.timerSet = false })
		}
		return
	}
	start := time.Now()
	l.publish()
	l.answerWaiters()
	l.execIfDue()
	const restFactor = 10
	l.pacing.notBefore = time.Now().Add(min(restFactor*time.Since(start), 100*time.Millisecond))
}

// publish derives a snapshot, and hands it to readers and sources if it differs from the last.
func (l *Loop) publish() *model.Snapshot {
	ws := l.Workspace()
	s := &model.Snapshot{Root: ws.Root, Started: l.started, Paused: l.scheduler.paused, Setup: l.setup, Kernels: make([]*model.Kernel, len(l.kernels.sorted))}
	for i, state := range l.kernels.sorted {
		s.Kernels[i] = state.view(l.ports)
	}
	for _, set := range l.timeline {
		l.diffSources(set)
		if save := set.view(ws); save != nil {
			s.Saves = append(s.Saves, save)
		}
	}
	s.Notices = slices.DeleteFunc([]model.Notice{l.upkeep.notice, l.exec.notice}, func(n model.Notice) bool { return n.Text == "" })
	for _, port := range l.ports {
		s.Notices = append(s.Notices, port.news.Notices...)
		s.Generators = append(s.Generators, port.news.Generators...)
		s.Findings = append(s.Findings, port.news.Findings...)
		s.Processes = append(s.Processes, port.news.Processes...)
		if port.news.Timings != nil {
			s.Timings = port.news.Timings
		}
	}
	s.Notices = append(s.Notices, ws.Overview().Notices(l.setup)...)

	if old, _ := l.latest.Load(); old == nil || !sameSnapshot(*old, *s) {
		l.latest.Store(s)
		if old != nil {
			l.storeSessionSoon()
		}
	} else if len(l.kernels.results) > 0 {
		s = old
	} else {
		return old
	}
	for _, port := range l.ports {
		port.send(Update{ws, s, l.kernels.results})
	}
	l.kernels.results = nil
	return s
}

// sameSnapshot compares the large parts by pointer, and the rest by value.
func sameSnapshot(a, b model.Snapshot) bool {
	if a.Setup != b.Setup || !slices.Equal(a.Kernels, b.Kernels) || !slices.Equal(a.Saves, b.Saves) {
		return false
	}
	a.Kernels, a.Saves, b.Kernels, b.Saves = nil, nil, nil, nil
	return reflect.DeepEqual(a, b)
}

// withMachine returns a copy of a setup, with what the sources know of the machine.
func (l *Loop) withMachine(base *model.Setup) *model.Setup {
	setup := *base
	setup.Compilers = slices.Clone(setup.Compilers)
	for _, port := range l.ports {
		if m := port.news.Machine; m != nil {
			setup.Devices, setup.Polling, setup.PollReason = m.Devices, m.Polling, m.PollReason
			for i, c := range setup.Compilers {
				setup.Compilers[i].Version = m.Versions[c.Path]
			}
		}
	}
	return &setup
}
