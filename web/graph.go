package web

import (
	"context"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (s *server) graphView(p *view.Page, a view.Address) view.Content {
	v := &view.Graph{Picker: view.Picker{Address: a}}
	file, _, kernel := s.subject(p, &v.Picker)
	grow := s.headersOf
	if kernel != "" {
		v.Subject, v.OfKernel = kernel, true
	} else if s.inGraph(file) {
		v.Subject, grow = s.loop.Workspace().Show(s.abs(file)), s.kernelsOf
	} else {
		return v
	}
	v.Tree = s.trees.ask(s.loop, p, a.With("open", "").String(), progress(p), func(ctx context.Context) (*view.Tree, error) {
		return grow(ctx, v.Subject)
	})
	return v
}

// kernelsOf follows a file back along the shortest chain to each of its kernels.
func (s *server) kernelsOf(ctx context.Context, file string) (*view.Tree, error) {
	root, path, ws := &view.Tree{Node: view.Node{Name: file}}, s.abs(file), s.loop.Workspace()
	for _, kernel := range ws.Finder().Affected(path) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		chain, t := ws.Graph.Chain(kernel, path), root
		for i := len(chain) - 1; i > 0; i-- { // The kernel stands for its source.
			t = t.Child(view.Node{Name: ws.Show(chain[i].From)})
		}
		t.Child(view.Node{Name: kernel, Kernel: true})
	}
	return root, nil
}

// headersOf puts each file that a kernel reads below the nearest one that includes it.
func (s *server) headersOf(_ context.Context, kernel string) (*view.Tree, error) {
	ws := s.loop.Workspace()
	k := ws.Kernel(kernel)
	if k == nil {
		return nil, workspace.NoKernel(kernel)
	}
	source, includes := ws.Show(filesys.Real(k.Job.Source)), map[string][]string{}
	for _, edge := range ws.Graph.Edges(kernel) {
		includes[ws.Show(edge.From)] = append(includes[ws.Show(edge.From)], ws.Show(edge.To))
	}
	root := &view.Tree{Node: view.Node{Name: kernel, Kernel: true}}
	placed := map[string]*view.Tree{source: root}
	for queue := []string{source}; len(queue) > 0; queue = queue[1:] {
		for _, file := range includes[queue[0]] {
			if placed[file] == nil {
				placed[file], queue = placed[queue[0]].Child(view.Node{Name: file}), append(queue, file)
			}
		}
	}
	return root, nil
}

// allInputs lists the project's files that kernels read.
func (s *server) allInputs(p *view.Page) view.Answer[*[]view.Input] {
	return s.inputs.ask(s.loop, p, "", progress(p), func(ctx context.Context) (*[]view.Input, error) {
		ws, readers := s.loop.Workspace(), map[string]int{}
		for _, k := range p.Kernels {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			read, _ := ws.Graph.Files(k.Name)
			for _, path := range read {
				readers[path]++
			}
		}
		var inputs []view.Input
		for path, n := range readers {
			if file := ws.Show(path); !filepath.IsAbs(file) {
				inputs = append(inputs, view.Input{File: file, Kernels: n})
			}
		}
		return &inputs, nil
	})
}
