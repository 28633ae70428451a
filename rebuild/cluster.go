package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const (
	clusterTopic topic = "cluster"
	sharedTopic  topic = "shared cache"
)

const (
	// defaultRemoteJobs is modest, since a site limits what one user may have in its queue.
	defaultRemoteJobs = 16
	// pendingGrace is about what a busy Slurm takes to start a job that it has room for.
	pendingGrace = 3 * time.Second
	// After faultsInARow, the cluster gets nothing for clusterRest, in which a network file system catches up.
	faultsInARow = 3
	clusterRest  = 15 * time.Second
	// noticeLife keeps the reason for one refusal in sight among many successes.
	noticeLife = time.Minute
	// lastUploads is how long a one-shot build waits for its uploads.
	lastUploads = 15 * time.Second
)

// cluster compiles what does not fit the local slots. Its fields belong to the loop's goroutine.
type cluster struct {
	faults    int
	lastFault time.Time
}

// configure is called on the loop's goroutine after each load of the project.
func (c *cluster) configure(l *Loop) {
	if len(l.ws.Project.Remote.Exec) == 0 {
		l.notify(clusterTopic, "", false)
	}
	if shared := l.ws.SharedCache(); shared != nil {
		shared.OnNotice(func() { l.after(0, l.reportShared) })
	}
	c.faults = 0
	l.reportShared()
}

func (l *Loop) reportShared() {
	text := ""
	if shared := l.ws.SharedCache(); shared != nil {
		text = shared.Notice()
	}
	l.notify(sharedTopic, text, false)
}

// sync lets a one-shot build finish its uploads, so that its status can tell of their fate.
func (*cluster) sync(ctx context.Context, l *Loop) error {
	if !l.options.Watch {
		l.Workspace().FinishUploads(ctx, lastUploads)
	}
	return cmp.Or(ctx.Err(), l.do(l.reportShared))
}

// hasRoom is called on the loop's goroutine.
func (c *cluster) hasRoom(l *Loop) bool {
	settings := l.ws.Project.Remote
	resting := c.faults >= faultsInARow && time.Since(c.lastFault) < clusterRest
	return len(settings.Exec) > 0 && !resting && l.count(onCluster) < cmp.Or(settings.Jobs, defaultRemoteJobs)
}

// build runs in a worker. After an error, the kernel is compiled here.
func (c *cluster) build(l *Loop, t *task, req engine.Request) (*workspace.Report, error) {
	if t.kernel.Bundle != nil || !remote.MayLeave(t.kernel.Job) {
		return nil, errors.ErrUnsupported
	}
	var inputs []string
	err := l.do(func() {
		inputs, _ = l.ws.Graph.Files(t.kernel.Name)
		l.showWhere(t, waitingForNode)
	})
	if err != nil {
		return nil, err
	}
	l.after(pendingGrace, func() { c.reclaim(l, t) })
	result, err := t.ws.Cluster().Build(t.ctx, req, inputs, func(where string) { l.post(func() { l.showWhere(t, where) }) })
	if t.ctx.Err() != nil {
		return nil, t.ctx.Err()
	}
	l.post(func() { c.note(l, t, err) })
	if err != nil {
		return nil, err
	}
	return t.ws.Accept(t.kernel, result), nil
}

const waitingForNode = "waiting for a node"

func (l *Loop) showWhere(t *task, where string) {
	if t.entry.task == t {
		l.show(t.entry, func(k *model.Kernel) { k.Where = where })
	}
}

// reclaim takes back a job that is still pending once it could run here. Until then, it may as
// well keep its place in the cluster's queue.
func (c *cluster) reclaim(l *Loop, t *task) {
	const interval = 250 * time.Millisecond
	switch e := t.entry; {
	case e.task != t || e.shown.Where != waitingForNode:
	case l.hasRoom() && l.fitsMemory(e):
		c.tell(l, t, errors.New("its job was still pending when a slot came free"))
		again := e.again
		l.abandon(e)
		e.localOnly, e.again = true, again
		l.enqueue(e)
	default:
		l.after(interval, func() { c.reclaim(l, t) })
	}
}

// note takes in how a job ended.
func (c *cluster) note(l *Loop, t *task, err error) {
	if err != nil {
		c.faults++
		c.tell(l, t, err)
		l.after(clusterRest, func() {}) // Any event makes the loop schedule again.
	} else if c.faults = 0; l.options.Watch && time.Since(c.lastFault) > noticeLife {
		l.notify(clusterTopic, "", false)
	}
}

// tell gives one notice for a run of faults.
func (c *cluster) tell(l *Loop, t *task, reason error) {
	if l.notices[clusterTopic].Text == "" || time.Since(c.lastFault) > noticeLife {
		l.notify(clusterTopic, fmt.Sprintf("%s falls back to this machine: %v", t.kernel.Name, reason), false)
	}
	c.lastFault = time.Now()
}
