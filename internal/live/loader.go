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
func (s *loader) load(mayHaveCompiled bool) error {
	switch {
	case s.judge == nil && (s.unloaded == nil || mayHaveCompiled):
		ws, err := workspace.Open(s.project)
		s.unloaded = err
		if err == nil {
			s.judge = NewJudge(ws, Compile)
			s.judge.index = s.index()
		}
	case s.judge != nil && s.judge.ws.Project.Moved():
		s.reload()
	}
	return s.unloaded
}

func (s *loader) reload() {
	if ws, err := s.judge.ws.Reload(depgraph.New()); err == nil { // While kdev.toml is broken, the last kernels stay.
		s.judge.Use(ws)
	}
}

// recordCompiles makes kernels of what a process compiled.
func (s *loader) recordCompiles(ctx context.Context, p *followed) {
	compiles := p.newCompiles()
	for _, f := range p.Functions {
		if m := p.Modules[f.Module]; m.API == journal.OpenCL && !p.modules[m.ID] {
			text, _ := p.Image(m) // An empty one is not recorded.
			p.modules[m.ID], compiles = true, append(compiles, inProcess{InProcess: compileOf(*m), time: m.Time, text: text})
			s.judge.linkOf(ctx, p.Process, f) // It reads the headers, which cannot wait.
		}
	}
	s.record(compiles)
}

func (s *loader) record(compiles []inProcess) {
	recorded := false
	for _, c := range compiles {
		own, err := s.judge.record(c)
		recorded = recorded || own
		if err != nil {
			slog.Debug("cannot record a compile", "dir", c.Dir, "error", err)
		}
	}
	if recorded {
		s.reload()
	}
}

// newCompiles returns the calls of NVRTC that it has not returned before.
func (p *followed) newCompiles() (compiles []inProcess) {
	for ; p.compiles < len(p.Compiles); p.compiles++ {
		compiles = append(compiles, fromNVRTC(p.Compiles[p.compiles]))
	}
	return compiles
}
