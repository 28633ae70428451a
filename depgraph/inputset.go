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

// blockWords is how many words of a set share an entry in the reverse index. Larger blocks
// make the index smaller, and make a query test more input sets that do not hold its file.
const blockWords = 8

// index finds the input sets that hold a node, without an entry for each such pair.
type index map[uint32]map[*inputSet]struct{}

func blocks(sets ...set) (found []uint32) {
	for _, s := range sets {
		for _, key := range s.keys {
			if len(found) == 0 || found[len(found)-1] != key/blockWords {
				found = append(found, key/blockWords)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// replace puts v, which may be nil, in a kernel's slot for its scan or its correction.
func (g *Graph) replace(slot **inputSet, v *inputSet) {
	if v != nil {
		g.addReferences(v, +1)
		for _, block := range blocks(v.read, v.absent, v.inactive) {
			if g.index[block] == nil {
				g.index[block] = map[*inputSet]struct{}{}
			}
			g.index[block][v] = struct{}{}
		}
	}
	if old := *slot; old != nil {
		g.addReferences(old, -1)
		for _, block := range blocks(old.read, old.absent, old.inactive) {
			delete(g.index[block], old)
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
	for _, block := range blocks(wanted) {
		for v := range g.index[block] {
			if v.visitID != g.visitID {
				v.visitID = g.visitID
				sets = append(sets, v)
			}
		}
	}
	return wanted, sets
}
