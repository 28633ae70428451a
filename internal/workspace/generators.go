package workspace

import (
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/project/generate"
)

// Generators returns the project's [[generate]] entries.
func (w *Workspace) Generators() *generate.Set {
	return &generate.Set{
		Root: w.Root, Config: w.Config, Env: w.Env, Store: w.Store, StateDir: w.StateDir,
		Skip: w.Project.SkipFolder, Quote: Quote, Allowed: w.Project.MayGenerate,
	}
}

// Chain is Graph's, and also leads from a generated file to its input, by an edge without a line.
func (w *Workspace) Chain(kernel, path string) []depgraph.Edge {
	if slices.Contains(w.Graph.Affected(path), kernel) {
		return w.Graph.Chain(kernel, path)
	}
	from := w.Generators().Reach(path)
	for _, output := range slices.Sorted(maps.Keys(from)) {
		if !slices.Contains(w.Graph.Affected(output), kernel) {
			continue
		}
		chain := w.Graph.Chain(kernel, output)
		for input := from[output]; input != ""; output, input = input, from[input] {
			chain = append(chain, depgraph.Edge{From: output, To: input})
			delete(from, output) // A cycle ends here.
		}
		return chain
	}
	return nil
}
