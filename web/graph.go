package web

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (s *server) graphView(p *view.Page, a view.Address) view.Content {
	v := &view.Graph{Picker: view.Picker{Address: a}, Subject: s.kernelMeant(p, a)}
	grow := s.headersOf
	if file := strings.TrimSpace(a.Query.Get("file")); v.Subject != "" {
		v.OfKernel = true
	} else if s.inGraph(file) {
		v.Subject, grow = s.loop.Workspace().Show(s.abs(file)), s.kernelsOf
	} else {
		v.Inputs = s.allInputs(p)
		return v
	}
	v.Tree = s.trees.ask(s.loop, p, a.With("open", "").String(), progress(p), func(ctx context.Context) (*view.Tree, error) {
		return grow(ctx, v.Subject)
	})
	return v
}

// inspectEach looks at the graph for a few kernels at a time, so that the loop never stands still for long.
func (s *server) inspectEach(ctx context.Context, kernels []string, look func(ws *workspace.Workspace, kernel string)) error {
	const atOnce = 8
	for some := range slices.Chunk(kernels, atOnce) {
		err := s.loop.Inspect(func(ws *workspace.Workspace) {
			for _, name := range some {
				if ws.Kernel(name) != nil {
					look(ws, name)
				}
			}
		})
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}

// kernelsOf follows a file back along the shortest chain to each of its kernels.
func (s *server) kernelsOf(ctx context.Context, file string) (*view.Tree, error) {
	root, path := &view.Tree{Node: view.Node{Name: file}}, s.abs(file)
	err := s.inspectEach(ctx, s.affected(file), func(ws *workspace.Workspace, kernel string) {
		chain, t := ws.Graph.Chain(kernel, path), root
		for i := len(chain) - 1; i > 0; i-- { // The kernel stands for its source.
			t = t.Child(view.Node{Name: ws.Show(chain[i].From)})
		}
		t.Child(view.Node{Name: kernel, Kernel: true})
	})
	return root, err
}

// headersOf puts each file that a kernel reads below the nearest one that includes it.
func (s *server) headersOf(ctx context.Context, kernel string) (*view.Tree, error) {
	var source string
	includes := map[string][]string{}
	err := s.inspectEach(ctx, []string{kernel}, func(ws *workspace.Workspace, _ string) {
		source = ws.Show(filesys.Real(ws.Kernel(kernel).Job.Source))
		for _, edge := range ws.Graph.Edges(kernel) {
			includes[ws.Show(edge.From)] = append(includes[ws.Show(edge.From)], ws.Show(edge.To))
		}
	})
	if err != nil {
		return nil, err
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
		var names []string
		for _, k := range p.Kernels {
			names = append(names, k.Name)
		}
		readers := map[string]int{}
		err := s.inspectEach(ctx, names, func(ws *workspace.Workspace, kernel string) {
			read, _ := ws.Graph.Files(kernel)
			for _, path := range read {
				readers[path]++
			}
		})
		if err != nil {
			return nil, err
		}
		var inputs []view.Input
		for path, n := range readers {
			if file := s.loop.Workspace().Show(path); !filepath.IsAbs(file) {
				inputs = append(inputs, view.Input{File: file, Kernels: n})
			}
		}
		return &inputs, nil
	})
}
