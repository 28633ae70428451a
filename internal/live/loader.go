package live

import (
	"context"
	"log/slog"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// loader keeps a judge on the project as it is now, with the kernels that a run's processes have compiled.
// It belongs to one goroutine.
type loader struct {
	project  workspace.Options
	index    func() *source.Index
	judge    *Judge // nil until a process needs it
	unloaded error  // why the project cannot be loaded
}

// load opens the project, and again if its kernels may have changed.
func (l *loader) load(mayHaveCompiled bool) error {
	switch {
	case l.judge == nil && (l.unloaded == nil || mayHaveCompiled):
		ws, err := workspace.Open(l.project)
		l.unloaded = err
		if err == nil {
			l.judge = NewJudge(ws, Compile)
			l.judge.index = l.index()
		}
	case l.judge != nil && l.judge.ws.Project.Moved():
		l.reload()
	}
	return l.unloaded
}

func (l *loader) reload() {
	if ws, err := l.judge.ws.Reload(depgraph.New()); err == nil { // While kdev.toml is broken, the last kernels stay.
		l.judge.Use(ws)
	}
}

// recordCompiles makes kernels of what a process compiled.
func (l *loader) recordCompiles(ctx context.Context, p *followed) {
	compiles := p.newCompiles()
	for _, f := range p.Functions {
		if m := p.Modules[f.Module]; m.API == journal.OpenCL && !p.modules[m.ID] {
			text, _ := p.Image(m) // An empty one is not recorded.
			p.modules[m.ID], compiles = true, append(compiles, inProcess{InProcess: compileOf(*m), time: m.Time, text: text})
			l.judge.linkOf(ctx, p.Process, f) // It reads the headers, which cannot wait.
		}
	}
	l.record(compiles)
}

func (l *loader) record(compiles []inProcess) {
	recorded := false
	for _, c := range compiles {
		own, err := l.judge.record(c)
		recorded = recorded || own
		if err != nil {
			slog.Debug("cannot record a compile", "dir", c.Dir, "error", err)
		}
	}
	if recorded {
		l.reload()
	}
}

// newCompiles returns the calls of NVRTC that it has not returned before.
func (p *followed) newCompiles() (compiles []inProcess) {
	for ; p.compiles < len(p.Compiles); p.compiles++ {
		compiles = append(compiles, fromNVRTC(p.Compiles[p.compiles]))
	}
	return compiles
}
