package query

import (
	"context"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func (g *gathering) graphView() view.Content {
	v := &view.Graph{Picker: view.Picker{Address: g.address}}
	file, _, kernel := g.subject(&v.Picker)
	grow := g.headersOf
	if kernel != "" {
		v.Subject, v.OfKernel = kernel, true
	} else if g.inGraph(file) {
		v.Subject, grow = g.ws.Show(g.abs(file)), g.kernelsOf
	} else {
		return v
	}
	v.Tree = show(g, g.trees.question(g.address.With("open", "").String(), g.graphVersion(), func(ctx context.Context) (*view.Tree, error) {
		return grow(ctx, v.Subject)
	}))
	return v
}

// kernelsOf follows a file back along the shortest chain to each of its kernels.
func (g *gathering) kernelsOf(ctx context.Context, file string) (*view.Tree, error) {
	root, path := &view.Tree{Node: view.Node{Name: file}}, g.abs(file)
	for _, kernel := range g.ws.Finder().Affected(path) {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		chain, t := g.ws.Graph.Chain(kernel, path), root
		for i := len(chain) - 1; i > 0; i-- { // The kernel stands for its source.
			t = t.Child(view.Node{Name: g.ws.Show(chain[i].From)})
		}
		t.Child(view.Node{Name: kernel, Kernel: true})
	}
	return root, nil
}

// headersOf puts each file that a kernel reads below the nearest one that includes it.
func (g *gathering) headersOf(_ context.Context, kernel string) (*view.Tree, error) {
	k := g.ws.Kernel(kernel)
	if k == nil {
		return nil, workspace.NoKernel(kernel)
	}
	source, includes := g.ws.Show(filesys.Real(k.Job.Source)), map[string][]string{}
	for _, edge := range g.ws.Graph.Edges(kernel) {
		includes[g.ws.Show(edge.From)] = append(includes[g.ws.Show(edge.From)], g.ws.Show(edge.To))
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
func (g *gathering) allInputs() view.Answer[[]view.Input] {
	return show(g, g.inputs.question("", g.graphVersion(), func(ctx context.Context) ([]view.Input, error) {
		readers := map[string]int{}
		for _, k := range g.page.Kernels {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			read, _ := g.ws.Graph.Files(k.Name)
			for _, path := range read {
				readers[path]++
			}
		}
		inputs := []view.Input{}
		for path, n := range readers {
			if file := g.ws.Show(path); !filepath.IsAbs(file) {
				inputs = append(inputs, view.Input{File: file, Kernels: n})
			}
		}
		return inputs, nil
	}))
}
