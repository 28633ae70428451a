package gpubin

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// module is one image, whatever its format, as a graph of what uses what.
type module struct {
	arch               string
	triple             string // of LLVM IR
	nodes              []*node
	relocatable        bool
	defined, undefined []string
}

type nodeKind int

const (
	helperNode nodeKind = iota // counts only through what uses it
	codeNode
	dataNode
)

// node is a function, a variable, or a group of them.
type node struct {
	name  string
	kind  nodeKind
	entry *model.Function
	facts []byte // delimited fields that the hash covers
	uses  []*node

	body     []byte
	ownsBody bool              // body is a copy, with addresses masked
	operands map[uint64]string // what the masked address at an offset stands for
	lines    []string          // the listing of a text format; for other code, its launch attributes

	own, sum   digest.Sum // of the node alone, and with all that it reaches; set by module.hash
	index, low int        // for componentWalk, as is onStack
	onStack    bool
}

func (m *module) add(name string, kind nodeKind) *node {
	n := &node{name: name, kind: kind}
	m.nodes = append(m.nodes, n)
	return n
}

func (n *node) addInts(values ...uint64) {
	n.facts = append(n.facts, 'i', byte(len(values)))
	for _, v := range values {
		n.facts = binary.AppendUvarint(n.facts, v)
	}
}

func (n *node) addBytes(field []byte) {
	n.facts = append(binary.AppendUvarint(append(n.facts, 'b'), uint64(len(field))), field...)
}

func (n *node) addText(field string) { n.addBytes([]byte(field)) }

func (n *node) use(other *node) {
	if other != nil {
		n.uses = append(n.uses, other)
	}
}

// reach lists some nodes, and then all that they use, directly or not.
func reach(roots ...*node) []*node {
	reached, seen := slices.Clone(roots), map[*node]bool{}
	for _, n := range roots {
		seen[n] = true
	}
	for i := 0; i < len(reached); i++ {
		for _, used := range reached[i].uses {
			if !seen[used] {
				reached, seen[used] = append(reached, used), true
			}
		}
	}
	return reached
}

// mask clears bits of the body that hold an address, which moves when unrelated code does.
// The caller records the target instead.
func (n *node) mask(offset, bits uint64) {
	if !n.ownsBody {
		n.body, n.ownsBody = bytes.Clone(n.body), true
	}
	for ; bits != 0 && offset < uint64(len(n.body)); offset, bits = offset+1, bits>>8 {
		n.body[offset] &^= byte(bits)
	}
}

func (n *node) nameOperand(offset uint64, name string) {
	if n.operands == nil {
		n.operands = map[uint64]string{}
	}
	n.operands[offset] = name
}

// hash gives each node a sum over all that it reaches, and returns the sum of the module: zero if it is empty.
func (m *module) hash() digest.Sum {
	for _, n := range m.nodes {
		body, facts := digest.Of(n.body), digest.Of(n.facts)
		n.own = digest.OfFields(m.arch, n.name, string(body[:]), string(facts[:]))
	}
	var sums []digest.Sum
	var walk componentWalk
	for _, n := range m.nodes {
		if n.index == 0 {
			walk.visit(n)
		}
		if n.kind != helperNode {
			sums = append(sums, n.sum)
		}
	}
	if len(sums) == 0 {
		return digest.Sum{}
	}
	return sumOfSet(sums)
}

func compareSums(a, b digest.Sum) int { return bytes.Compare(a[:], b[:]) }

// sumOfSet hashes sums in no particular order. It sorts them.
func sumOfSet(sums []digest.Sum) digest.Sum {
	slices.SortFunc(sums, compareSums)
	all := make([]byte, 0, len(sums)*len(digest.Sum{}))
	for _, s := range sums {
		all = append(all, s[:]...)
	}
	return digest.Of(all)
}

// componentWalk is Tarjan's algorithm. Hashing each cycle as one unit keeps the work linear under recursion.
type componentWalk struct {
	count int
	stack []*node
}

func (w *componentWalk) visit(n *node) {
	w.count++
	n.index, n.low, n.onStack = w.count, w.count, true
	base := len(w.stack)
	w.stack = append(w.stack, n)
	for _, used := range n.uses {
		if used.index == 0 {
			w.visit(used)
			n.low = min(n.low, used.low)
		} else if used.onStack {
			n.low = min(n.low, used.index)
		}
	}
	if n.low == n.index {
		hashComponent(w.stack[base:])
		w.stack = w.stack[:base]
	}
}

func hashComponent(members []*node) {
	sums := make([]digest.Sum, len(members))
	for i, n := range members {
		fields := append([]byte(nil), n.own[:]...)
		for _, used := range n.uses {
			if used.onStack {
				fields = append(fields, used.own[:]...)
			} else {
				fields = append(fields, used.sum[:]...)
			}
		}
		sums[i] = digest.Of(fields)
	}
	whole := sumOfSet(sums)
	for _, n := range members {
		n.sum, n.onStack = digest.Of(append(whole[:], n.own[:]...)), false
	}
}
