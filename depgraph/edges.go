package depgraph

import (
	"cmp"
	"slices"
	"strings"
)

// Edge is an include, between real paths. Line is 0 where no line of From names To:
// for a forced include, or a file that the compiler found in a way that the scan cannot see.
type Edge struct {
	From string
	Line int
	To   string
}

// Missing is an include that the kernel's search path does not resolve. The compiler's
// built-in folders are not on that path, so system headers are among them.
type Missing struct {
	From     string
	Line     int
	Name     string
	Angled   bool
	Computed bool // it could not be expanded, and Name is its operand
}

func (s step) edge() Edge { return Edge{From: s.from.path(), Line: s.line, To: realPath(s.to)} }

func (g *Graph) traceOf(k *kernel) *trace {
	if !k.isScanned() && k.needsScan() {
		g.scanPending()
	}
	var files loader
	t := &trace{}
	v := g.walk(k, &files, t)
	files.stop()
	if !k.isScanned() {
		g.replace(&k.scan, v)
	}
	g.collect()
	return t
}

// realNodes returns the real nodes of s.
func (g *Graph) realNodes(s set) set {
	for n := range g.tree.members(s) {
		g.read.add(n.real)
	}
	return g.read.take()
}

// Edges returns the includes among the files that a kernel reads, sorted by file and line.
func (g *Graph) Edges(name string) []Edge {
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.kernels[name]
	if k == nil {
		return nil
	}
	steps := g.traceOf(k).steps
	if !k.needsScan() {
		read := g.realNodes(k.correction.read)
		steps = slices.DeleteFunc(steps, func(s step) bool { return !read.has(s.from) || !read.has(s.to) })
	}
	var edges []Edge
	for _, s := range steps {
		if s.to.kind == kindFile {
			edges = append(edges, s.edge())
		}
	}
	slices.SortFunc(edges, func(a, b Edge) int {
		return cmp.Or(strings.Compare(a.From, b.From), a.Line-b.Line, strings.Compare(a.To, b.To))
	})
	return slices.Compact(edges)
}

// Unresolved returns the includes that lead nowhere in the files that a kernel reads, sorted by file and line.
func (g *Graph) Unresolved(name string) []Missing {
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.kernels[name]
	if k == nil {
		return nil
	}
	missing := g.traceOf(k).missing
	if !k.needsScan() {
		read := g.realNodes(k.correction.read)
		missing = slices.DeleteFunc(missing, func(m Missing) bool { return !read.has(g.tree.find(m.From)) })
	}
	slices.SortFunc(missing, func(a, b Missing) int {
		return cmp.Or(strings.Compare(a.From, b.From), a.Line-b.Line, strings.Compare(a.Name, b.Name))
	})
	return slices.Compact(missing)
}

// Chain returns a shortest chain of includes from a kernel's source to path, which may also be a place
// where it looks in vain. It prefers files that the compiler really read. The chain is empty for the
// source itself, and for a path that the kernel does not reach.
func (g *Graph) Chain(name, path string) []Edge {
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.kernels[name]
	if k == nil {
		return nil
	}
	t := g.traceOf(k)
	target := g.locate(path)
	if target == nil || t.source == nil || target == t.source {
		return nil
	}
	var read set
	if k.correction != nil {
		read = g.realNodes(k.correction.read)
		if chain := t.shortest(target, read.has); chain != nil {
			return chain
		}
	}
	chain := t.shortest(target, func(*node) bool { return true })
	if chain == nil && read.has(target) {
		return []Edge{step{from: t.source, to: target}.edge()}
	}
	return chain
}

// shortest searches breadth first, through the files that pass.
func (t *trace) shortest(target *node, pass func(*node) bool) (chain []Edge) {
	leaving := map[*node][]step{}
	for _, s := range t.steps {
		if s.to == target || s.to.kind == kindFile && pass(s.to) {
			leaving[s.from] = append(leaving[s.from], s)
		}
	}
	arrival := map[*node]step{t.source: {}}
	for queue := []*node{t.source}; len(queue) > 0 && arrival[target].from == nil; queue = queue[1:] {
		for _, s := range leaving[queue[0]] {
			if _, seen := arrival[s.to]; !seen {
				arrival[s.to] = s
				queue = append(queue, s.to)
			}
		}
	}
	for s := arrival[target]; s.from != nil; s = arrival[s.from] {
		chain = append(chain, s.edge())
	}
	slices.Reverse(chain)
	return chain
}
