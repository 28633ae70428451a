package sources

import (
	"context"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/preview"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// builder is the real rebuild.Builder.
type builder struct {
	cluster *cluster
	// warm is nil for a one-shot command, which has no next save to answer sooner, and shows no early news.
	warm *warmth
}

// warmth is what a server keeps from one save to the next.
type warmth struct {
	previews     preview.Previews
	compilers    toolchain.CompilerPool
	stopIdleWork func()
}

func newWarmth(ws *workspace.Workspace) *warmth {
	return &warmth{compilers: families.NewCompilerPool(ws.Store), stopIdleWork: ws.Engine.UseIdleTime()}
}

func (b *builder) NewChecker(ws *workspace.Workspace) func(rebuild.Check) rebuild.Checked {
	checker := ws.Engine.NewChecker()
	return func(c rebuild.Check) rebuild.Checked {
		r := ws.Builder().Check(checker, c.Kernel)
		checked, last := rebuild.Checked{Report: r}, r.History.Last()
		if r.Result.Status == engine.Missing && c.Previous != nil && c.Previous.Result.Unproven != "" && last != nil {
			_, holds := ws.Builder().Holds(checker, c.Kernel, c.Previous.Inputs)
			checked.PreviousHolds = holds && checker.Intact(last.Artifact) == nil
		}
		if b.warm != nil {
			ws.Results().CompareWith(c.Before, c.Kernel, r)
		}
		if c.Publish {
			ws.Publisher(c.Kernel, r).Publish(checker)
		} else {
			ws.Publisher(c.Kernel, r).Check(checker)
		}
		return checked
	}
}

func (b *builder) Build(ctx context.Context, job rebuild.Job) (*workspace.Report, error) {
	compile := b.compileHere
	if job.Site == rebuild.OnCluster {
		compile = b.cluster.compile
	}
	ws := job.Workspace
	if b.warm != nil {
		job.Request.DeviceCode = func(binaries []string) {
			if functions, known := preview.DevicePass(ws, job.Kernel, binaries); known {
				job.Announce(&model.EarlyNews{From: model.DevicePass, Functions: functions})
			}
		}
	}
	report, err := compile(ctx, job)
	if err != nil || ctx.Err() != nil {
		return report, err
	}
	if b.warm != nil {
		ws.Results().CompareWith(job.Before, job.Kernel, report)
	}
	ws.Publisher(job.Kernel, report).Publish(ws.Engine.NewChecker())
	return report, nil
}

func (b *builder) compileHere(ctx context.Context, job rebuild.Job) (*workspace.Report, error) {
	var scanned []string // These stand in for the record that such a compile does not give.
	if job.Kernel.Job.Uncacheable != "" {
		scanned, _ = job.Workspace.Graph.Files(job.Kernel.Name)
	}
	req := job.Request
	if b.warm != nil && !req.NoCompile && !req.Force {
		req.Job = b.warm.compilers.Attach(req.Job)
	}
	return job.Workspace.Builder().Build(ctx, job.Kernel, req, scanned)
}

// Preview starts with the functions that the user is working on: those that have a capture, or that a running program has launched.
func (b *builder) Preview(ctx context.Context, job rebuild.Job) *model.EarlyNews {
	req := preview.Request{Workspace: job.Workspace, Kernel: job.Kernel}
	for _, c := range live.Captures(job.Workspace) {
		req.First = append(req.First, gpubin.Symbol(c.Raw))
	}
	for _, p := range job.Snapshot.Processes {
		for _, f := range p.Functions {
			if p.Running && f.Kernel == job.Kernel.Name {
				req.First = append(req.First, f.Symbol)
			}
		}
	}
	return b.warm.previews.Run(ctx, req)
}

func (b *builder) Idle(ctx context.Context) { b.warm.compilers.Idle(ctx) }

func (*builder) FreeMemory() (int64, bool) { return proc.AvailableMemory() }

func (b *builder) Close() {
	if b.warm != nil {
		b.warm.stopIdleWork()
		b.warm.previews.Close()
		b.warm.compilers.Close()
	}
}
