package rebuild

import (
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	// sessionDelay lets a burst of snapshots share one write. It is all that a kill can lose.
	sessionDelay = time.Second
	// maxStoredKernels keeps the saves of a large project from making a large file.
	maxStoredKernels = 200
)

// resume takes up where the last server left off, and puts this one's start on the timeline.
func (l *Loop) resume(last workspace.Session, start *changeSet) {
	l.scheduler.paused = last.Paused
	for _, s := range l.kernels.sorted {
		s.standing = last.Kernels[s.kernel.Name]
	}
	for _, save := range last.Saves {
		l.timeline = append(l.timeline, &changeSet{number: save.Number, shown: save})
		start.diffSince = save.Time
	}
	start.start = true
	l.timeline.add(start)
}

// session returns what the next server is to know. Its start will overtake the work that is unfinished.
func (l *Loop) session() workspace.Session {
	session := workspace.Session{Paused: l.scheduler.paused, Kernels: map[string]workspace.Standing{}}
	for _, s := range l.kernels.sorted {
		session.Kernels[s.kernel.Name] = s.standing
	}
	for _, set := range l.timeline {
		save := set.view(l.Workspace())
		if save == nil {
			continue
		}
		if set.listed && save.Pending+save.Left > 0 {
			closing := *set // summarize may note when the work ended, and it has not.
			save = closing.summarize(l.Workspace(), func(it *item) outcome { return it.outcome().closed() })
		}
		// A restart that found nothing new is not kept.
		if !save.Start || len(save.Files) > 0 || save.Effect == model.ChangedCode || set == l.timeline[0] {
			session.Saves = append(session.Saves, save)
		}
	}
	return session
}

func (l *Loop) storeSessionSoon() {
	if l.sessionTimerSet || !l.options.Watch {
		return
	}
	l.sessionTimerSet = true
	l.after(sessionDelay, func() {
		l.sessionTimerSet = false
		l.workers.Go(l.storeSessionNow)
	})
}

// storeSessionNow runs off the loop's goroutine.
func (l *Loop) storeSessionNow() {
	l.storing.Lock()
	defer l.storing.Unlock()
	var session workspace.Session
	if l.do(func() { session = l.session() }) == nil {
		l.storeSession(session)
	}
}

func (l *Loop) storeSession(session workspace.Session) {
	for i, save := range session.Saves {
		brief := *save
		if len(brief.Kernels) > maxStoredKernels {
			brief.Kernels = lists.Keep(brief.Kernels, func(k model.Reached) bool { return k.Effect != model.NoEffect })
			brief.Kernels = lists.First(brief.Kernels, maxStoredKernels)
		}
		if brief.Exec != nil && brief.Exec.Running {
			brief.Exec = nil
		}
		session.Saves[i] = &brief
	}
	debuglog.Ignore(l.Workspace().Stored().SetSession(session), "store the session")
}
