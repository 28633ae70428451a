package web

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
)

// maxSourceSize is past any source that people read; larger files are data.
const maxSourceSize = 16 << 20

func (s *server) abs(file string) string { return filepath.Clean(s.loop.Workspace().Abs(file)) }

// Viewable reports whether a file's text may be shown: only if some kernel reads or names it, or it is the configuration.
func (s *server) Viewable(file string) bool {
	return file == config.FileName && s.InProject(file) || s.inGraph(file)
}

// InProject reports whether a file really lies below the root.
func (s *server) InProject(file string) bool {
	return filesys.IsFile(s.abs(file)) && filesys.Within(filesys.Real(s.abs(file)), s.loop.Workspace().Root)
}

func (s *server) inGraph(file string) bool { return s.loop.Workspace().Graph.Has(s.abs(file)) }

func notInGraph(file string) *view.NotFound {
	return &view.NotFound{Message: fmt.Sprintf("No kernel reads %q, and kdev shows only files that one does.", file)}
}

// stamp changes when a file does.
func (s *server) stamp(file string) string {
	info, err := os.Stat(s.abs(file))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// text returns the lines of a file that is in the graph.
func (s *server) text(p *view.Page, file string) view.Answer[*[]view.Line] {
	now := version{text: s.stamp(file) + progress(p).text}
	return s.texts.ask(s.loop, p, file, now, func(context.Context) (*[]view.Line, error) {
		if info, err := os.Stat(s.abs(file)); err == nil && info.Size() > maxSourceSize {
			return nil, fmt.Errorf("at %s, it is too large to show; open it in your editor", view.Size(info.Size()))
		}
		src, err := os.ReadFile(s.abs(file))
		return new(view.Highlight(src)), err
	})
}

func (s *server) fileView(p *view.Page, a view.Address) view.Content {
	if file := a.Query.Get("file"); !s.Viewable(file) {
		return notInGraph(file)
	}
	ws, path := s.loop.Workspace(), s.abs(a.Query.Get("file"))
	v := &view.File{Name: ws.Show(path), Address: a, Asked: a.Number("line")}
	v.Notices = p.NoticesAbout(v.Name)
	v.Text, v.Reach = s.text(p, v.Name), view.NewReach(p, ws.Finder().Affected(path))
	v.Kernel = v.Reach.Choose(a.Query.Get("kernel"))
	if v.Name == config.FileName {
		return v // No compiler has a view of its lines.
	}
	// These compile, so they wait for the kernel's own build, which the user wants sooner.
	busy := v.Kernel != nil && view.Busy(v.Kernel)
	var kernels []*model.Kernel
	if v.Kernel != nil && v.Kernel.State != model.Unavailable {
		kernels = []*model.Kernel{v.Kernel}
		v.Marks = show(p, s.queries.Source(path, v.Kernel), busy || p.Paused)
	}
	if v.Asked > 0 {
		v.Why = show(p, s.queries.Line(path, v.Asked, kernels), busy && !p.Paused)
	}
	return v
}
