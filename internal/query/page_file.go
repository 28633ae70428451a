package query

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxSourceSize is past any source that people read; larger files are data.
const maxSourceSize = 16 << 20

// projectFiles is the view.Files of a project. It takes paths as they are shown.
type projectFiles struct{ ws *workspace.Workspace }

func (f projectFiles) abs(file string) string { return filepath.Clean(f.ws.Abs(file)) }

// Viewable reports whether a file's text may be shown: only if some kernel reads or names it, or it is the configuration.
func (f projectFiles) Viewable(file string) bool {
	return file == config.FileName && f.InProject(file) || f.inGraph(file)
}

// InProject reports whether a file really lies below the root.
func (f projectFiles) InProject(file string) bool {
	return filesys.IsFile(f.abs(file)) && filesys.Within(filesys.Real(f.abs(file)), f.ws.Root)
}

func (f projectFiles) inGraph(file string) bool { return f.ws.Graph.Has(f.abs(file)) }

// text returns the lines of a file that is in the graph.
func (g *gathering) text(file string) view.Answer[[]view.Line] {
	now := version{text: stampOf(g.abs(file)) + g.progress()}
	return show(g, g.texts.question(file, now, func(context.Context) ([]view.Line, error) {
		if info, err := os.Stat(g.abs(file)); err == nil && info.Size() > maxSourceSize {
			return nil, fmt.Errorf("at %s, it is too large to show; open it in your editor", view.Size(info.Size()))
		}
		src, err := os.ReadFile(g.abs(file))
		return view.Highlight(src), err
	}))
}

func (g *gathering) fileView() view.Content {
	if file := g.address.Query.Get("file"); !g.Viewable(file) {
		return &view.NotFound{Message: fmt.Sprintf("No kernel reads %q, and kdev shows only files that one does.", file)}
	}
	path := g.abs(g.address.Query.Get("file"))
	v := &view.File{Name: g.ws.Show(path), Address: g.address, Asked: g.address.Number("line")}
	v.Notices = g.page.NoticesAbout(v.Name)
	v.Text, v.Reach = g.text(v.Name), view.NewReach(g.page, g.ws.Finder().Affected(path))
	v.Kernel = v.Reach.Choose(g.address.Query.Get("kernel"))
	if v.Name == config.FileName {
		return v // No compiler has a view of its lines.
	}
	// These compile, so they wait for the kernel's own build, which the user wants sooner.
	busy := v.Kernel != nil && view.Busy(v.Kernel)
	var kernels []*model.Kernel
	if v.Kernel != nil && v.Kernel.State != model.Unavailable {
		kernels = []*model.Kernel{v.Kernel}
		v.Marks = showUnless(g, busy || g.page.Paused, g.sourceOf(path, v.Kernel))
	}
	if v.Asked > 0 {
		v.Why = showUnless(g, busy && !g.page.Paused, g.whyLine(path, v.Asked, kernels))
	}
	return v
}
