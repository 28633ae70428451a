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
	"github.com/kdev-tools/kdev/internal/preview"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// site is where a task runs.
type site uint8

const (
	here site = iota
	onCluster
)

// task is one build of one kernel.
type task struct {
	// These never change, so a worker may read them.
	ws         *workspace.Workspace
	kernel     *project.Kernel
	site       site
	ctx        context.Context
	cancel     context.CancelCauseFunc
	boost      func()
	log        *liveLog
	started    time.Time
	usual      time.Duration
	peakMemory int64
	before     workspace.Standing

	// These belong to the loop's goroutine.
	state *kernelState
	where string // the node of a cluster job, once it has one
	early *preview.News
	// previewed is the latest news that the result may refute.
	previewed *preview.News
}

const (
	waitingForNode = "waiting for a node"
	// pendingGrace is about what a busy Slurm takes to start a job that it has room for.
	pendingGrace = 3 * time.Second
)

func (l *Loop) start(s *kernelState, where site) {
	ws, q, boosted := l.Workspace(), &l.scheduler, make(chan struct{})
	t := &task{
		state: s, ws: ws, kernel: s.kernel, site: where, boost: sync.OnceFunc(func() { close(boosted) }),
		log: &liveLog{}, started: time.Now(), usual: s.known.Usual, peakMemory: cmp.Or(s.peakMemory, usualPeak),
	}
	t.ctx, t.cancel = context.WithCancelCause(l.ctx)
	req := ws.Request(s.kernel)
	req.Force, req.NoCompile, req.Live, req.Boost = s.request.effort == force, s.phase == held, t.log, boosted
	// A kernel's steps use the slots that no other kernel needs.
	req.Parallel = max(ws.Slots()/(len(q.tasks)+len(q.queue)), 1)
	if l.options.Watch {
		req.DeviceCode = func(binaries []string) {
			if functions, known := preview.DevicePass(ws, t.kernel, binaries); known {
				l.announce(t, preview.News{From: model.DevicePass, Functions: functions})
			}
		}
		if !s.wanted() {
			req.Priority = proc.Background
		}
	}
	s.start(t)
	q.tasks = append(q.tasks, t)
	if where == onCluster {
		t.where = waitingForNode
		l.reclaimAfter(pendingGrace, t)
	}
	t.before = s.standing
	if early := l.previewOf(t); early != nil {
		l.workers.Go(func() {
			if news := l.warm.previews.Run(t.ctx, *early); news != nil {
				l.announce(t, *news)
			}
		})
	}
	l.workers.Go(func() {
		defer t.cancel(nil)
		report, err := l.builder.build(t, req)
		l.post(func() { l.onBuilt(t, report, err) })
	})
}

func (l *Loop) onBuilt(t *task, r *workspace.Report, err error) {
	l.scheduler.tasks = slices.DeleteFunc(l.scheduler.tasks, func(other *task) bool { return other == t })
	l.scheduler.memory.taken = time.Time{}
	s := t.state
	if l.warm != nil {
		l.warm.idleDue = true
	}
	if err != nil {
		slog.Debug("build ended early", "kernel", t.kernel.Name, "error", err)
	}
	_, unwritable := errors.AsType[*cache.WriteError](err)
	switch {
	case s.task != t:
	case err != nil && t.site == onCluster:
		l.retryLocally(s, nil)
	case unwritable:
		l.cacheTrouble(err)
		l.upkeep.stranded = append(l.upkeep.stranded, s)
		s.leaveStale("the cache cannot be written")
		l.finish(s)
	case err != nil:
		s.leaveStale(err.Error())
		l.finish(s)
	case r.Result.Status == engine.Missing && r.Kernel.State == model.Stale:
		s.leaveStale("")
		l.finish(s)
	default:
		if t.previewed != nil && s.item != nil && t.previewed.IsRefutedBy(r) {
			slog.Debug("the preview was wrong", "kernel", t.kernel.Name)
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
	case q.count(here) < l.Workspace().Slots() && q.fitsMemory(s):
		l.retryLocally(s, ErrReclaimed)
	default:
		l.reclaimAfter(interval, t)
	}
}

func (l *Loop) reclaimAfter(delay time.Duration, t *task) {
	l.after(delay, func() { l.measureMemory(func() { l.reclaim(t) }) })
}

func (l *Loop) retryLocally(s *kernelState, cause error) {
	again := s.request.checkAgain
	s.abandon(cause)
	s.request.localOnly, s.request.checkAgain = true, again
	l.scheduler.enqueue(s)
}
