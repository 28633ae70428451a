package rebuild

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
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

// task is one build of one kernel. A worker may read the fields, which never change, but for entry.
type task struct {
	entry   *entry
	ws      *workspace.Workspace
	kernel  *project.Kernel
	site    site
	ctx     context.Context
	cancel  context.CancelFunc
	hurry   func()
	log     *liveLog
	request engine.Request // complete once the worker starts
	started time.Time
	usual   time.Duration
	peak    int64
}

func (l *Loop) start(e *entry, where site) {
	hurried := make(chan struct{})
	t := &task{
		entry: e, ws: l.ws, kernel: e.kernel, site: where, hurry: sync.OnceFunc(func() { close(hurried) }),
		log: &liveLog{}, started: time.Now(), usual: e.shown.Usual, peak: cmp.Or(e.peak, usualPeak),
	}
	t.ctx, t.cancel = context.WithCancel(l.ctx)
	e.task, e.phase, e.looked, l.tasks = t, running, t.started, append(l.tasks, t)

	t.request = l.ws.Request(e.kernel)
	req := &t.request
	req.Force, req.NoCompile, req.Live, req.Boost = e.force, e.probe, t.log, hurried
	// A kernel's steps use the slots that no other kernel needs.
	req.Parallel = max(l.ws.Slots()/(len(l.tasks)+len(l.queue)-1), 1)
	if l.options.Watch {
		req.DeviceCode = func(paths []string) { l.announceDevicePass(t, paths) }
		if !e.wanted() {
			req.Priority = proc.Background
		}
	}
	var scanned []string
	if e.kernel.Job.Uncacheable != "" {
		scanned, _ = l.ws.Graph.Files(e.kernel.Name)
	}
	if !e.probe {
		l.showState(e, model.Compiling, "")
		l.show(e, func(k *model.Kernel) { k.Started, k.Diagnostics = t.started, nil })
		l.previews.start(l, t)
	}
	l.workers.Go(func() {
		defer t.cancel()
		var report *workspace.Report
		var err error
		if where == onCluster {
			report, err = l.cluster.build(l, t, *req)
		} else {
			report, err = t.ws.Build(t.ctx, t.kernel, *req, scanned)
		}
		if err == nil && t.ctx.Err() == nil {
			t.ws.Publish(t.ws.Engine.NewChecker(), t.kernel, report)
		}
		l.post(func() { l.onBuilt(t, report, err) })
	})
}

func (l *Loop) onBuilt(t *task, r *workspace.Report, err error) {
	l.tasks = slices.DeleteFunc(l.tasks, func(other *task) bool { return other == t })
	e := t.entry
	_, unwritable := errors.AsType[*cache.WriteError](err)
	switch {
	case e.task != t:
	case err != nil && t.site == onCluster:
		e.task, e.localOnly = nil, true
		l.enqueue(e)
	case err != nil:
		if unwritable {
			l.cacheTrouble(err)
			l.stranded = append(l.stranded, e)
			err = errors.New("the cache cannot be written")
		}
		l.showState(e, model.Stale, err.Error())
		l.rest(e)
	case r.Result.Status == engine.Missing && r.Kernel.State == model.Stale:
		l.rest(e)
	default:
		l.previews.confirm(l, t, r)
		l.settle(e, r, true)
	}
}

// announceDevicePass is called by a worker, and the files need to last only until it returns.
func (l *Loop) announceDevicePass(t *task, binaries []string) {
	var now gpubin.Binary
	for _, path := range binaries {
		code, err := gpubin.ReadFile(path)
		if err != nil {
			return
		}
		now.Functions = append(now.Functions, code.Functions...)
	}
	l.announce(t, model.DevicePass, &now, nil)
}

// lastCode is the machine code of the kernel's last build, or nil.
func (t *task) lastCode() *gpubin.Binary {
	code, _ := t.ws.Code(t.kernel, t.ws.History.Kernel(t.kernel.Name).Last())
	return code
}

// announce shows functions, or only diagnostics, while a task still runs.
func (l *Loop) announce(t *task, from model.Early, now *gpubin.Binary, diagnostics []model.Diagnostic) {
	var functions []model.Delta
	if now != nil {
		last := t.lastCode()
		if functions = gpubin.Compare(last, now); len(changes(functions)) == 0 && (t.kernel.Job.Relocatable || !gpubin.Covers(now, last)) {
			return // The change may be in code that it exports, or in a part that is still to come.
		}
	}
	l.post(func() {
		if e := t.entry; e.task == t && e.shown.Early != model.DevicePass {
			l.show(e, func(k *model.Kernel) {
				k.Early, k.Functions, k.Diagnostics, k.CodeChanged = from, functions, diagnostics, len(changes(functions)) > 0
			})
		}
	})
}

func changes(functions []model.Delta) []model.Delta {
	return slices.DeleteFunc(slices.Clone(functions), func(d model.Delta) bool { return d.Change == model.Same })
}
