package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

const (
	// defaultRemoteJobs is modest, since a site limits what one user may have in its queue.
	defaultRemoteJobs = 16
	// After faultsInARow, the cluster gets nothing for clusterRest, in which a network file system catches up.
	faultsInARow = 3
	clusterRest  = 15 * time.Second
	// noticeLife keeps the reason for one refusal in sight among many successes.
	noticeLife = time.Minute
)

// cluster compiles through the configuration's [remote] exec.
type cluster struct {
	rebuild.BaseSource

	mu         sync.Mutex
	configured *workspace.Workspace // the last one seen
	faults     int
	lastFault  time.Time
	notice     string
}

// update runs change under the lock, and then reports how many jobs the cluster may be sent.
func (c *cluster) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ws := c.Workspace(); ws != c.configured {
		c.configured, c.faults = ws, 0
	}
	change()
	var news rebuild.News
	if settings := c.configured.Project.Remote; len(settings.Exec) > 0 {
		news.Notices = notices(model.Notice{Text: c.notice})
		if c.faults < faultsInARow || time.Since(c.lastFault) >= clusterRest {
			news.RemoteSlots = cmp.Or(settings.Jobs, defaultRemoteJobs)
		}
	}
	c.Report(news)
}

func (c *cluster) Handle(context.Context, rebuild.Update) { c.update(func() {}) }

// compile runs a job on the cluster. After an error, the loop has the kernel compiled here.
func (c *cluster) compile(ctx context.Context, job rebuild.Job) (*workspace.Report, error) {
	ws, k := job.Workspace, job.Kernel
	if k.Bundle != nil || !remote.MayLeave(k.Job) {
		return nil, errors.ErrUnsupported
	}
	// The job may take long to end, and the notice must come before the local result.
	defer context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); errors.Is(cause, rebuild.ErrReclaimed) {
			c.update(func() { c.noteFallback(k, cause) })
		}
	})()
	inputs, _ := ws.Graph.Files(k.Name)
	self, _ := os.Executable() // Without it no job starts, and the notice says so.
	nodes := remote.Cluster{Exec: ws.Project.Remote.Exec, Kdev: self, Dir: ws.Root, Env: ws.Env, Store: ws.Store, Engine: ws.Engine}
	result, err := nodes.Build(ctx, job.Request, inputs, job.Running)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		c.update(func() {
			c.faults++
			c.noteFallback(k, err)
		})
		time.AfterFunc(clusterRest, func() { c.update(func() {}) })
		return nil, err
	}
	c.update(func() {
		c.faults = 0
		if c.Watching() && time.Since(c.lastFault) > noticeLife {
			c.notice = ""
		}
	})
	return ws.Builder().Accept(ctx, k, job.Request, result)
}

// noteFallback gives one notice for a run of faults.
func (c *cluster) noteFallback(k *project.Kernel, reason error) {
	slog.Debug("cluster job failed", "kernel", k.Name, "error", reason)
	if c.notice == "" || time.Since(c.lastFault) > noticeLife {
		c.notice = fmt.Sprintf("%s falls back to this machine: %v", k.Name, reason)
	}
	c.lastFault = time.Now()
}
