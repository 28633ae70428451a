package rebuild

import (
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// builder is what the loop's workers do. Tests put a fake toolchain in its place.
type builder interface {
	// newChecker returns a function for checks that share one look at the disk. holds says that the previous
	// result, which no record can prove, has all its known inputs unchanged.
	newChecker(*workspace.Workspace) func(cacheCheck) (r *workspace.Report, holds bool)
	build(*task, engine.Request) (*workspace.Report, error)
}

// engineBuilder is the real builder.
type engineBuilder struct{ *Loop }

func (l engineBuilder) newChecker(ws *workspace.Workspace) func(cacheCheck) (*workspace.Report, bool) {
	checker := ws.Engine.NewChecker()
	return func(c cacheCheck) (r *workspace.Report, holds bool) {
		r = ws.Builder().Check(checker, c.kernel)
		last := r.History.Last()
		if r.Result.Status == engine.Missing && c.previous != nil && c.previous.Result.Unproven != "" && last != nil {
			_, holds = ws.Builder().Holds(checker, c.kernel, c.previous.Inputs)
			holds = holds && checker.Intact(last.Artifact) == nil
		}
		if l.options.Watch {
			ws.Results().CompareWith(c.before, c.kernel, r)
		}
		if c.publish {
			ws.Publisher(c.kernel, r).Publish(checker)
		} else {
			ws.Publisher(c.kernel, r).Check(checker)
		}
		return r, holds
	}
}

func (l engineBuilder) build(t *task, req engine.Request) (*workspace.Report, error) {
	report, err := l.compile(t, req)
	if err == nil && t.ctx.Err() == nil {
		if l.options.Watch {
			t.ws.Results().CompareWith(t.before, t.kernel, report)
		}
		t.ws.Publisher(t.kernel, report).Publish(t.ws.Engine.NewChecker())
	}
	return report, err
}

func (l engineBuilder) compile(t *task, req engine.Request) (*workspace.Report, error) {
	if t.site == onCluster {
		return l.clusterPort().source.(Cluster).Build(t.ctx, t.ws, t.kernel, req, func(where string) {
			l.post(func() {
				t.where = where
				t.state.touch()
			})
		})
	}
	var scanned []string
	if t.kernel.Job.Uncacheable != "" {
		scanned, _ = t.ws.Graph.Files(t.kernel.Name)
	}
	if l.warm != nil && !req.NoCompile && !req.Force {
		req.Job = l.warm.pool.Attach(req.Job)
	}
	return t.ws.Builder().Build(t.ctx, t.kernel, req, scanned)
}
