package rebuild

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// task is a job that a worker has. Like the kernel's state, it belongs to the loop's goroutine.
type task struct {
	state   *kernelState
	site    Site
	cancel  context.CancelCauseFunc
	boost   func() // raises its priority
	log     *liveLog
	started time.Time
	// usual and peakMemory are what it is expected to take.
	usual      time.Duration
	peakMemory int64

	where string // the node of a cluster job, once it has one
	early *model.EarlyNews
	// previewed is the latest news that the result may refute.
	previewed *model.EarlyNews
}

const (
	waitingForNode = "waiting for a node"
	// pendingGrace is about what a busy Slurm takes to start a job that it has room for.
	pendingGrace = 3 * time.Second
)

// start hands a waiting kernel to a worker.
func (l *Loop) start(s *kernelState, site Site) {
	ctx, cancel := context.WithCancelCause(l.ctx)
	boosted := make(chan struct{})
	t := &task{
		state: s, site: site, cancel: cancel, boost: sync.OnceFunc(func() { close(boosted) }),
		log: &liveLog{}, started: time.Now(), usual: s.known.Usual, peakMemory: cmp.Or(s.peakMemory, usualPeak),
	}
	job := l.jobFor(t, boosted)
	s.start(t)
	l.scheduler.tasks = append(l.scheduler.tasks, t)
	if site == OnCluster {
		t.where = waitingForNode
		l.reclaimAfter(pendingGrace, t)
	}
	l.startPreview(ctx, s, job)
	l.workers.Go(func() {
		defer cancel(nil)
		report, err := l.options.Builder.Build(ctx, job)
		l.post(func() { l.onBuilt(t, report, err) })
	})
}

// jobFor describes a task that is about to start.
func (l *Loop) jobFor(t *task, boosted <-chan struct{}) Job {
	ws, s := l.Workspace(), t.state
	req := ws.Request(s.kernel)
	req.Force, req.NoCompile, req.Live, req.Boost = s.request.effort == force, s.phase == held, t.log, boosted
	// A kernel's steps use the slots that no other kernel needs.
	req.Parallel = max(ws.Slots()/(len(l.scheduler.tasks)+len(l.scheduler.queue)), 1)
	if l.options.Watch && !s.wanted() {
		req.Priority = proc.Background
	}
	snapshot, _ := l.Snapshot()
	return Job{
		Workspace: ws, Kernel: s.kernel, Request: req, Before: s.standing, Site: t.site, Snapshot: snapshot,
		Announce: func(news *model.EarlyNews) { l.post(func() { t.announce(news) }) },
		Running: func(node string) {
			l.post(func() {
				t.where = node
				s.touch()
			})
		},
	}
}

func (l *Loop) onBuilt(t *task, r *workspace.Report, err error) {
	l.scheduler.tasks = slices.DeleteFunc(l.scheduler.tasks, func(other *task) bool { return other == t })
	l.scheduler.memory.taken = time.Time{}
	l.scheduler.idleDue = l.options.Watch
	s := t.state
	if err != nil {
		slog.Debug("build ended early", "kernel", s.kernel.Name, "error", err)
	}
	_, unwritable := errors.AsType[*cache.WriteError](err)
	switch {
	case s.task != t: // It was abandoned.
	case err != nil && t.site == OnCluster:
		l.retryLocally(s, nil)
	case unwritable:
		l.cacheTrouble(err)
		l.upkeep.stranded = append(l.upkeep.stranded, s)
		s.leaveStale("the cache cannot be written")
		l.finish(s)
	case err != nil:
		s.leaveStale(err.Error())
		l.finish(s)
	case r.Result.Status == engine.Missing && r.Kernel.State == model.Stale: // It was only preprocessed, and does need the compiler.
		s.leaveStale("")
		l.finish(s)
	default:
		if t.previewed != nil && s.item != nil && r.Refutes(t.previewed) {
			slog.Debug("the preview was wrong", "kernel", s.kernel.Name)
			s.item.set.wrongPreview = true
		}
		l.accept(s, r, true)
	}
}

// reclaim takes back a cluster job that is still pending, once it could run here. Until then, it may as
// well keep its place in the cluster's queue.
func (l *Loop) reclaim(t *task) {
	const interval = 250 * time.Millisecond
	switch s, q := t.state, &l.scheduler; {
	case s.task != t || t.where != waitingForNode:
	case q.count(Here) < l.Workspace().Slots() && q.fitsMemory(s):
		l.retryLocally(s, ErrReclaimed)
	default:
		l.reclaimAfter(interval, t)
	}
}

func (l *Loop) reclaimAfter(delay time.Duration, t *task) {
	l.after(delay, func() { l.measureMemory(func() { l.reclaim(t) }) })
}

func (l *Loop) retryLocally(s *kernelState, cause error) {
	s.leaveCluster(cause)
	l.scheduler.enqueue(s)
}
