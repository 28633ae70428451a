package depgraph

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Update takes the real paths of files, links and folders that changed on disk; a folder stands for
// all below it. For each kernel that they affect, before or after the change, it returns those that do, sorted.
func (g *Graph) Update(paths []string) map[string][]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	affected := map[string][]string{}
	var edited, changed []*node
	moved := map[*node]bool{}
	for _, path := range paths {
		n := g.movedAncestor(filepath.Clean(path), moved)
		if n == nil {
			n = g.tree.find(filepath.Clean(path))
		}
		if n != nil {
			nodes := g.tree.dependents(n)
			g.addCause(path, nodes, affected)
			if n.real == n && n.kind == kindFile && kindOf(n.path()) == kindFile {
				edited = append(edited, n)
			} else {
				changed = append(changed, nodes...)
			}
		}
	}
	g.reread(edited)
	g.invalidate(changed)
	g.scanPending()
	for _, path := range paths {
		if n := g.tree.find(filepath.Clean(path)); n != nil {
			g.addCause(path, g.tree.dependents(n), affected)
		}
	}
	for name, causes := range affected {
		affected[name] = lists.Distinct(causes)
	}
	return affected
}

// Reset forgets all that was read from disk. Kernels and their corrections stay.
func (g *Graph) Reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.invalidate(g.tree.dependents(g.tree.root))
	g.collect()
}

// movedAncestor returns a node above path that has become a folder or ceased to be one, since a
// watcher may report only what is inside. It is reported as a change of the first path that leads to it.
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

// addCause adds path to the causes of each kernel that depends on one of nodes.
func (g *Graph) addCause(path string, nodes []*node, affected map[string][]string) {
	wanted, sets := g.candidates(nodes)
	for _, v := range sets {
		if v.inEffect() && !v.outdated && (v.read.intersects(wanted) || v.absent.intersects(wanted)) {
			affected[v.kernel.name] = append(affected[v.kernel.name], path)
		}
	}
}

func (g *Graph) markOutdated(scan *inputSet) {
	scan.outdated = true
	g.schedule(scan.kernel)
}

// reread handles files that are still files. Most saves change no include, and then no scan is repeated.
func (g *Graph) reread(edited []*node) {
	var files loader
	defer files.stop()
	before := map[*node]*content{}
	for _, n := range edited {
		if n.content != nil && before[n] == nil {
			before[n], n.content = n.content, nil
			files.start(n)
		}
	}
	for n, old := range before {
		now := files.get(n)
		same := old.file != nil && old.problem == nil && now.problem == nil &&
			slices.EqualFunc(old.file.Includes, now.file.Includes, sameInclude)
		if !same {
			g.resolver = nil
		}
		broken := func(x *cpp.Expansion) bool { return !x.Survives(old.file, now.file) }
		verdicts := map[*cpp.Expansion]bool{}
		wanted, sets := g.candidates(g.tree.dependents(n))
		for _, v := range sets {
			// A problem may name a line that has moved.
			if v == v.kernel.scan && !v.outdated && v.read.intersects(wanted) &&
				(!same || len(v.problems) > 0 || anyCached(v.expansions, broken, verdicts)) {
				g.markOutdated(v)
			}
		}
	}
}

func sameInclude(a, b cpp.Include) bool {
	a.Line = b.Line
	return a == b
}

func anyCached(expansions []*cpp.Expansion, test func(*cpp.Expansion) bool, verdicts map[*cpp.Expansion]bool) bool {
	return slices.ContainsFunc(expansions, func(x *cpp.Expansion) bool {
		verdict, ok := verdicts[x]
		if !ok {
			verdict = test(x)
			verdicts[x] = verdict
		}
		return verdict
	})
}

// invalidate looks at nodes afresh, and outdates the scans that rest on them.
func (g *Graph) invalidate(nodes []*node) {
	if len(nodes) == 0 {
		return
	}
	wanted, sets := g.candidates(nodes)
	for _, v := range sets {
		if v == v.kernel.scan && (v.read.intersects(wanted) || v.absent.intersects(wanted) || v.inactive.intersects(wanted)) {
			g.markOutdated(v)
		}
	}
	g.resolver = nil
	for _, n := range nodes {
		g.tree.forget(n)
	}
	for _, n := range nodes {
		if n.references > 0 {
			g.tree.resolveFile(n)
		}
	}
}
