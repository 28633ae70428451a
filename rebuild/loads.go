package rebuild

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
)

// loads follows a build to the program that uses it: whether it can link and load, and whether
// the files under loads have it. The fields below audits belong to the loop's goroutine.
type loads struct {
	files  audit.Loads
	audits atomic.Int64 // how many have begun

	findings []model.Finding
	latest   int64         // the audit that gave them
	nudge    chan struct{} // nil until the files are followed
	runnable
}

// configure is called after each load of the project.
func (s *loads) configure(l *Loop) {
	if l.options.Watch && s.nudge == nil && slices.ContainsFunc(l.ws.Project.Kernels, audit.Audited) {
		s.nudge = make(chan struct{}, 1)
		l.workers.Go(func() { s.follow(l) })
	}
	s.remarkSoon(l)
}

// settled is called when a kernel has a new result, in e.settled.shown and e.shown.
func (s *loads) settled(l *Loop, e *entry) {
	s.noteResult(l, e)
	select {
	case s.nudge <- struct{}{}:
	default:
	}
}

// pollInterval is how soon a change of a loads file shows. Those files lie behind wildcards in
// folders that come and go, often on NFS, so they are polled.
const pollInterval = 500 * time.Millisecond

// follow audits the files after each result, and when they change.
func (s *loads) follow(l *Loop) {
	for rest := pollInterval; ; {
		select {
		case <-l.ctx.Done():
			return
		case <-s.nudge:
		case <-time.After(rest):
		}
		if l.do(l.publishIfDirty) != nil {
			return
		}
		effort, start := audit.Refresh, time.Now()
		if snapshot, _ := l.Snapshot(); snapshot.Paused {
			effort = audit.Glance
		}
		s.audit(l.ctx, l, effort)
		const restFactor, longestRest = 50, 10 * time.Second
		rest = min(max(pollInterval, restFactor*time.Since(start)), longestRest)
	}
}

func (l *Loop) publishIfDirty() {
	if l.dirty {
		l.publish()
	}
}

// audit runs off the loop's goroutine.
func (s *loads) audit(ctx context.Context, l *Loop, effort audit.Effort) {
	number := s.audits.Add(1)
	snapshot, _ := l.Snapshot()
	findings := s.files.Audit(ctx, l.Workspace(), snapshot, effort)
	if ctx.Err() != nil {
		return
	}
	l.post(func() {
		if number > s.latest {
			l.dirty = l.dirty || !slices.Equal(s.findings, findings)
			s.findings, s.latest = findings, number
		}
	})
}

// sync runs on the caller's goroutine, once a query's kernels are checked or built.
func (s *loads) sync(ctx context.Context, l *Loop, q Query) error {
	effort := audit.Glance
	if q.Build {
		effort = audit.Thorough
		if err := s.awaitLoadChecks(ctx, l); err != nil {
			return err
		}
	}
	s.audit(ctx, l, effort)
	return cmp.Or(l.do(func() { s.remark(l) }), ctx.Err())
}

func (s *loads) shown() []model.Finding { return s.findings }
