package depgraph

import (
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Unit is what the graph needs of a kernel's command. Paths are absolute.
type Unit struct {
	Source string
	Dir    string // the command's folder, where forced includes are looked for first
	Search toolchain.Search
}

// UnitOf returns that of a job.
func UnitOf(job *toolchain.Job) Unit {
	return Unit{Source: job.Source, Dir: job.Command.Dir, Search: job.Search}
}

// Graph maps kernels to files and back. It is safe for concurrent use. Even a query may scan, so calls take turns.
type Graph struct {
	mu       sync.Mutex
	tree     *tree
	kernels  map[string]*kernel
	pending  map[*kernel]struct{} // those whose scan is in effect, and is missing or outdated
	index    index
	resolver *resolver // the last one used, until the tree changes

	read, absent, inactive setBuilder
	visitID                uint64 // marks what one walk or query has met
}

type kernel struct {
	name             string
	unit             Unit
	scan, correction *inputSet
	stale            bool
}

func (k *kernel) needsScan() bool { return k.correction == nil || k.stale }
func (k *kernel) isScanned() bool { return k.scan != nil && !k.scan.outdated }

// New returns a graph with no kernels.
func New() *Graph {
	return &Graph{tree: newTree(), kernels: map[string]*kernel{}, pending: map[*kernel]struct{}{}, index: index{}}
}

// Set replaces the kernels, by name. Those whose unit is unchanged keep their scan and correction.
// It reads nothing: a kernel is scanned when an answer needs it.
func (g *Graph) Set(units map[string]Unit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, k := range g.kernels {
		if unit, ok := units[name]; !ok || !sameUnit(unit, k.unit) {
			g.replace(&k.scan, nil)
			g.replace(&k.correction, nil)
			delete(g.kernels, name)
			delete(g.pending, k)
		}
	}
	for name, unit := range units {
		if g.kernels[name] == nil {
			s := &unit.Search
			s.Quote, s.Angle = slices.Clone(s.Quote), slices.Clone(s.Angle)
			s.Forced, s.Defines = slices.Clone(s.Forced), slices.Clone(s.Defines)
			g.kernels[name] = &kernel{name: name, unit: unit}
			g.schedule(g.kernels[name])
		}
	}
	g.collect()
}

func sameUnit(a, b Unit) bool {
	return a.Source == b.Source && a.Dir == b.Dir && compareFolders(a.Search, b.Search) == 0 &&
		slices.Equal(a.Search.Forced, b.Search.Forced) && slices.Equal(a.Search.Defines, b.Search.Defines)
}

// Correct records what the compiler read for a kernel, and what it looked for in vain, as absolute
// paths spelled in any way. Until MarkStale, that alone decides what affects the kernel.
func (g *Graph) Correct(name string, read, absent []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	k := g.kernels[name]
	if k == nil {
		return
	}
	gather := func(paths []string) set {
		g.tree.internAll(paths, func(n *node) {
			g.tree.resolveFile(n)
			g.read.add(n)
		})
		return g.read.take()
	}
	g.replace(&k.correction, &inputSet{kernel: k, read: gather(read), absent: gather(absent)})
	k.stale = false
	delete(g.pending, k)
	g.collect()
}

// MarkStale says that a kernel is stale: its scan is in effect beside its last correction, until the next Correct.
func (g *Graph) MarkStale(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if k := g.kernels[name]; k != nil {
		k.stale = true
		g.schedule(k)
	}
}

// schedule notes a kernel for the next scanPending, if it needs a scan.
func (g *Graph) schedule(k *kernel) {
	if k.needsScan() && !k.isScanned() {
		g.pending[k] = struct{}{}
		g.tree.generation++
	}
}

func (g *Graph) collect() {
	if g.tree.collect() {
		g.resolver = nil
	}
}

// Folders returns the sorted real folders to watch in order to notice any change to any kernel's inputs:
// those of files and of links on the way, and the nearest existing one above each absent path.
func (g *Graph) Folders() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scanPending()
	folders := make([]string, 0, len(g.tree.folders))
	for folder := range g.tree.folders {
		folders = append(folders, folder.path())
	}
	slices.Sort(folders)
	return folders
}

// Generation changes whenever the answer of Folders may have.
func (g *Graph) Generation() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tree.generation
}
