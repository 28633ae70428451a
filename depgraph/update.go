package depgraph

import (
	"path/filepath"
	"slices"
	"strings"
)

// Update takes the real paths of files, links and folders that changed on disk; a folder stands for
// all below it. For each kernel that they affect, before or after the change, it returns those that do, sorted.
func (g *Graph) Update(paths []string) map[string][]string {
	affected := map[string][]string{}
	var changed []*node
	moved := map[*node]bool{}
	for _, path := range paths {
		n := g.movedAncestor(filepath.Clean(path), moved)
		if n == nil {
			n = g.tree.find(filepath.Clean(path))
		}
		if n != nil {
			nodes := g.tree.dependents(n)
			g.blame(path, nodes, affected)
			changed = append(changed, nodes...)
		}
	}
	g.invalidate(changed)
	g.settle()
	for _, path := range paths {
		if n := g.tree.find(filepath.Clean(path)); n != nil {
			g.blame(path, g.tree.dependents(n), affected)
		}
	}
	for name, causes := range affected {
		slices.Sort(causes)
		affected[name] = slices.Compact(causes)
	}
	return affected
}

// Reset forgets all that was read from disk. Kernels and their corrections stay.
func (g *Graph) Reset() {
	g.invalidate(g.tree.dependents(g.tree.root))
	g.collect()
}

// movedAncestor returns a node above path that has become a folder or ceased to be one, since a
// watcher may report only what is inside. The first path to find it takes the blame.
func (g *Graph) movedAncestor(path string, checked map[*node]bool) *node {
	n := g.tree.root
	for name := range strings.FieldsFuncSeq(filepath.Dir(path), isSlash) {
		if n = n.children[name]; n == nil || n.real != n {
			return nil
		}
		if !checked[n] {
			checked[n] = true
			if kindOf(n.path()) != n.kind {
				return n
			}
		}
		if n.kind != kindFolder {
			return nil
		}
	}
	return nil
}

// blame adds path to the causes of each kernel that depends on one of nodes.
func (g *Graph) blame(path string, nodes []*node, affected map[string][]string) {
	wanted, views := g.near(nodes)
	for _, v := range views {
		if v.counts() && !v.outdated && (v.read.intersects(wanted) || v.absent.intersects(wanted)) {
			affected[v.kernel.name] = append(affected[v.kernel.name], path)
		}
	}
}

// invalidate looks at nodes afresh, and outdates the scans that rest on them.
func (g *Graph) invalidate(nodes []*node) {
	if len(nodes) == 0 {
		return
	}
	wanted, views := g.near(nodes)
	for _, v := range views {
		if v == v.kernel.scan && (v.read.intersects(wanted) || v.absent.intersects(wanted) || v.named.intersects(wanted)) {
			v.outdated = true
			g.schedule(v.kernel)
		}
	}
	g.resolver = nil
	for _, n := range nodes {
		g.tree.forget(n)
	}
	for _, n := range nodes {
		if n.holds > 0 {
			g.tree.resolveFile(n)
		}
	}
}
