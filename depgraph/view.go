package depgraph

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// view is one account of what a kernel depends on: a scan's or a compiler's.
type view struct {
	kernel     *kernel
	read       set
	absent     set              // looked for in vain
	named      set              // by includes that are certainly inactive
	expansions []*cpp.Expansion // of its computed includes
	problems   []error
	stamp      uint64 // of the last query that met it
	outdated   bool   // a scan that the disk has moved past; it keeps its files in memory for the next one
}

// counts reports whether the view has a say in what affects its kernel.
func (v *view) counts() bool { return v == v.kernel.correction || v.kernel.needsScan() }

// blockWords is how many words of a set share an entry in the reverse index. Larger blocks
// make the index smaller, and make a query test more views that do not hold its file.
const blockWords = 8

// index finds the views that hold a node, without an entry for each such pair.
type index map[uint32]map[*view]struct{}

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

// replace puts v, which may be nil, in a kernel's slot for a view.
func (g *Graph) replace(slot **view, v *view) {
	if v != nil {
		g.hold(v, +1)
		for _, block := range blocks(v.read, v.absent, v.named) {
			if g.index[block] == nil {
				g.index[block] = map[*view]struct{}{}
			}
			g.index[block][v] = struct{}{}
		}
	}
	if old := *slot; old != nil {
		g.hold(old, -1)
		for _, block := range blocks(old.read, old.absent, old.named) {
			delete(g.index[block], old)
		}
	}
	*slot = v
}

func (g *Graph) hold(v *view, change int32) {
	for _, s := range []set{v.read, v.absent, v.named} {
		for n := range g.tree.members(s) {
			if n.holds += change; n.holds == 0 {
				g.tree.unused = append(g.tree.unused, n)
			}
		}
	}
}

// near returns nodes as a set, and the views that may hold one of them.
func (g *Graph) near(nodes []*node) (set, []*view) {
	for _, n := range nodes {
		if n.holds > 0 {
			g.read.add(n)
		}
	}
	wanted := g.read.take()
	var views []*view
	g.stamp++
	for _, block := range blocks(wanted) {
		for v := range g.index[block] {
			if v.stamp != g.stamp {
				v.stamp = g.stamp
				views = append(views, v)
			}
		}
	}
	return wanted, views
}
