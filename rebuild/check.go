package rebuild

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// question is one kernel to check against the cache.
type question struct {
	entry   *entry
	epoch   int
	kernel  *project.Kernel
	settled *settled
	publish bool

	report *workspace.Report
	// holds says that the settled result has no proof, and nothing that kdev can see has changed.
	holds bool
}

// check looks at the disk for some kernels, off the loop's goroutine, and takes the answers in
// their order. A kernel that turns out to have changed unannounced joins the wave w.
func (l *Loop) check(entries []*entry, w *wave) {
	var questions []*question
	for _, e := range entries {
		if e.phase == queued && e.place != nil && !e.probe && !e.wanted() {
			e.phase = resting // Another process may have built it while it waited.
		}
		switch e.phase {
		case resting:
			e.phase, e.looked = checking, time.Now()
			questions = append(questions, &question{entry: e, epoch: e.epoch, kernel: e.kernel, settled: e.settled, publish: l.options.Watch || e.wanted()})
		case checking, running:
			e.again = true
		case queued:
		}
	}
	if l.checks += len(questions); w == nil {
		w = l.newWave(nil)
	}
	ws, look := l.ws, l.ws.Engine.NewChecker()
	turns := make([]chan struct{}, len(questions)+1)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	var next atomic.Int64
	for range min(len(questions), runtime.GOMAXPROCS(0)) {
		l.workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(questions); i = int(next.Add(1)) - 1 {
				q := *questions[i]
				if l.ctx.Err() == nil {
					q.answer(ws, look)
				}
				<-turns[i]
				if q.report != nil {
					l.post(func() { l.onChecked(&q, w) })
				}
				close(turns[i+1])
			}
		})
	}
}

func (q *question) answer(ws *workspace.Workspace, look *engine.Checker) {
	q.report = ws.Check(look, q.kernel)
	if last := q.report.History.Last(); q.report.Result.Status == engine.Missing && q.settled != nil && q.settled.unproven != "" && last != nil {
		_, q.holds = ws.Holds(look, q.kernel, q.settled.inputs)
		q.holds = q.holds && look.Intact(last.Artifact) == nil
	}
	if q.publish {
		ws.Publish(look, q.kernel, q.report)
	} else {
		ws.CheckPublished(look, q.kernel, q.report)
	}
}

func (l *Loop) onChecked(q *question, w *wave) {
	e, r := q.entry, q.report
	if l.checks--; e.epoch != q.epoch {
		return
	}
	loud := e.place != nil || !l.options.Watch && e.wanted()
	missing := r.Result.Status == engine.Missing && r.Kernel.State != model.Unavailable
	runnable := missing || r.Result.Status != engine.Missing
	switch {
	case q.holds && !e.redo && !e.force:
		l.restore(e)
	case missing && e.settled == nil && e.place == nil && !e.wanted() && !e.pinned && l.options.Watch:
		l.rest(e) // It was left stale on purpose.
	case missing || r.Retry && e.redo || e.force && runnable:
		l.noteHistory(e, r)
		l.discover(e, r, w)
		l.admit(e, r)
	default:
		if e.settled != nil && e.settled.inputs != r.Inputs {
			l.discover(e, r, w)
		}
		l.settle(e, r, loud || e.place != nil)
	}
}

// discover files a change that a query found before the watcher did under a save of its own.
func (l *Loop) discover(e *entry, r *workspace.Report, w *wave) {
	if e.place != nil || e.settled == nil || len(r.Result.Changes) == 0 {
		return
	}
	e.rank = reached
	for _, change := range r.Result.Changes {
		if change.Path == e.kernel.Job.Source {
			e.rank = edited
		}
		if !slices.Contains(w.paths, change.Path) {
			w.paths = append(w.paths, change.Path)
		}
	}
	l.join(w, e)
}
