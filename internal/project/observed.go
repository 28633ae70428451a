package project

import (
	"maps"
	"path/filepath"
	"slices"
)

// Observed returns the files, folders and absent paths that decided which kernels there are, and
// their commands. It uses the graph.
func (p *Project) Observed() []string {
	w := p.watch
	var paths []string
	for _, set := range []map[string]bool{w.contents, w.present, w.walked, w.extra, w.probed} {
		paths = slices.AppendSeq(paths, maps.Keys(set))
	}
	for dir := range w.walked {
		paths = append(paths, filepath.Join(dir, ignoreFileName))
	}
	if len(p.filter.outer) > 0 { // What git tracks is found even if it is ignored.
		paths = append(paths, filepath.Join(filepath.Dir(filepath.Dir(p.filter.outer[len(p.filter.outer)-1])), "index"))
	}
	if len(p.optional)+len(p.inferred) == 0 {
		return paths
	}
	paths = slices.AppendSeq(paths, maps.Keys(p.optional))
	for _, k := range p.Kernels {
		read, absent := p.graph.Files(k.Name)
		paths = append(append(paths, read...), absent...)
	}
	return paths
}
