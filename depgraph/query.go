package depgraph

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// locate returns the node of path's real path, or nil. It adds nothing to the tree, so a query leaves no trace.
func (g *Graph) locate(path string) *node {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	} else if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(folder, filepath.Base(path))
	}
	if n := g.tree.find(filepath.Clean(path)); n != nil {
		return n.real
	}
	return nil
}

// aliasesOf returns every node that stands for target, or for something below it.
func (g *Graph) aliasesOf(target *node) []*node {
	if target == nil {
		return nil
	}
	return slices.DeleteFunc(g.tree.dependents(target), func(n *node) bool { return !n.real.isWithin(target) })
}

// Affected returns the sorted names of the kernels that read a file, by any of its names.
// For a folder, it returns those that read any file below it.
func (g *Graph) Affected(path string) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scanPending()
	wanted, sets := g.candidates(g.aliasesOf(g.locate(path)))
	var names []string
	for _, v := range sets {
		if v.inEffect() && v.read.intersects(wanted) {
			names = append(names, v.kernel.name)
		}
	}
	return lists.Distinct(names)
}

// Has reports whether path is a regular file that some kernel reads, or names in an inactive include.
// The path must be absolute and clean.
func (g *Graph) Has(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(path) || path != filepath.Clean(path) {
		return false
	}
	g.scanPending()
	if g.contains(path) {
		return true
	}
	// Only a scan knows the inactive includes of a corrected kernel.
	g.scan(slices.Collect(maps.Values(g.kernels)))
	return g.contains(path)
}

func (g *Graph) contains(path string) bool {
	file := g.locate(path)
	if file == nil || file.kind != kindFile {
		return false
	}
	wanted, sets := g.candidates(g.aliasesOf(file))
	return slices.ContainsFunc(sets, func(v *inputSet) bool {
		return !v.outdated && (v.read.intersects(wanted) || v.inactive.intersects(wanted))
	})
}

// HasMain reports whether a file defines a host main. The file need not be in the graph.
func (g *Graph) HasMain(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := &content{path: path}
	if file := g.locate(path); file != nil && file.content != nil {
		c = file.content
	}
	return c.load(&bytes.Buffer{}).file.HasMain
}

// Files returns the sorted real paths that a kernel reads, and those where it looks in vain.
func (g *Graph) Files(name string) (read, absent []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.kernels[name]
	if k == nil {
		return nil, nil
	}
	if k.needsScan() {
		g.scanPending()
	}
	for _, v := range []*inputSet{k.scan, k.correction} {
		if v != nil && v.inEffect() {
			read, absent = g.appendPaths(read, v.read), g.appendPaths(absent, v.absent)
		}
	}
	return lists.Distinct(read), lists.Distinct(absent)
}

func (g *Graph) appendPaths(paths []string, s set) []string {
	for n := range g.tree.members(s) {
		paths = append(paths, realPath(n))
	}
	return paths
}

// realPath names a resolved node. Where ".." follows a missing folder, that folder is what is absent.
func realPath(n *node) string {
	path, _, _ := strings.Cut(n.real.path(), "/../")
	return strings.TrimSuffix(path, "/..")
}

// Problems returns what kept the scans in effect from being complete, each with its file and remedy.
func (g *Graph) Problems() []error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scanPending()
	distinct := map[string]error{}
	for _, k := range g.kernels {
		if k.needsScan() {
			for _, err := range k.scan.problems {
				distinct[err.Error()] = err
			}
		}
	}
	var problems []error
	for _, text := range slices.Sorted(maps.Keys(distinct)) {
		problems = append(problems, distinct[text])
	}
	return problems
}
