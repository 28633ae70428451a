package depgraph

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// inputSet is one account of what a kernel depends on: a scan's or a compiler's.
type inputSet struct {
	kernel     *kernel
	read       set
	absent     set              // looked for in vain
	inactive   set              // by includes that are certainly inactive
	expansions []*cpp.Expansion // of its computed includes
	problems   []error
	visitID    uint64 // of the last query that met it
	outdated   bool   // a scan of files that have changed since; it keeps its files in memory for the next one
}

// inEffect reports whether the set decides which changes affect its kernel. A scan does not once it is corrected, until the kernel is stale.
func (v *inputSet) inEffect() bool { return v == v.kernel.correction || v.kernel.needsScan() }

// index finds the input sets that hold a node, by the key of its word in them.
type index map[uint32]map[*inputSet]struct{}

func keysOf(v *inputSet) []uint32 { return slices.Concat(v.read.keys, v.absent.keys, v.inactive.keys) }

// replace puts v, which may be nil, in a kernel's slot for its scan or its correction.
func (g *Graph) replace(slot **inputSet, v *inputSet) {
	if v != nil {
		g.addReferences(v, +1)
		for _, key := range keysOf(v) {
			if g.index[key] == nil {
				g.index[key] = map[*inputSet]struct{}{}
			}
			g.index[key][v] = struct{}{}
		}
	}
	if old := *slot; old != nil {
		g.addReferences(old, -1)
		for _, key := range keysOf(old) {
			delete(g.index[key], old)
		}
	}
	*slot = v
}

func (g *Graph) addReferences(v *inputSet, change int32) {
	for _, s := range []set{v.read, v.absent, v.inactive} {
		for n := range g.tree.members(s) {
			if n.references += change; n.references == 0 {
				g.tree.unused = append(g.tree.unused, n)
			}
		}
	}
}

// candidates returns nodes as a set, and the input sets that may hold one of them.
func (g *Graph) candidates(nodes []*node) (set, []*inputSet) {
	for _, n := range nodes {
		if n.references > 0 {
			g.read.add(n)
		}
	}
	wanted := g.read.take()
	var sets []*inputSet
	g.visitID++
	for _, key := range wanted.keys {
		for v := range g.index[key] {
			if v.visitID != g.visitID {
				v.visitID = g.visitID
				sets = append(sets, v)
			}
		}
	}
	return wanted, sets
}
