package depgraph

import (
	"iter"
	"math/bits"
	"slices"
)

// set is a sparse bitmap of node ids. Paths that kernels share are interned together,
// so the thousands of system headers of a kernel cost little more than a bit each.
type set struct {
	keys  []uint32 // sorted; id / 64
	words []uint64
}

func (s set) word(key uint32) uint64 {
	if i, ok := slices.BinarySearch(s.keys, key); ok {
		return s.words[i]
	}
	return 0
}

func (s set) has(n *node) bool { return s.word(n.id/64)&(1<<(n.id%64)) != 0 }

func (s set) intersects(other set) bool {
	if len(other.keys) < len(s.keys) {
		s, other = other, s
	}
	for i, key := range s.keys {
		if s.words[i]&other.word(key) != 0 {
			return true
		}
	}
	return false
}

// members yields the nodes of s.
func (t *tree) members(s set) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i, key := range s.keys {
			for word := s.words[i]; word != 0; word &= word - 1 {
				if !yield(t.nodes[int(key)*64+bits.TrailingZeros64(word)]) {
					return
				}
			}
		}
	}
}

// setBuilder makes sets, each in time that follows its size. It is reused, because it is as big as the tree.
type setBuilder struct {
	dense []uint64
	keys  []uint32
}

// add reports whether n is new.
func (b *setBuilder) add(n *node) bool {
	key, bit := n.id/64, uint64(1)<<(n.id%64)
	for int(key) >= len(b.dense) {
		b.dense = append(b.dense, 0)
	}
	old := b.dense[key]
	if old == 0 {
		b.keys = append(b.keys, key)
	}
	b.dense[key] |= bit
	return old&bit == 0
}

// take returns what was added, and starts afresh.
func (b *setBuilder) take() set {
	slices.Sort(b.keys)
	s := set{keys: slices.Clone(b.keys), words: make([]uint64, len(b.keys))}
	for i, key := range b.keys {
		s.words[i], b.dense[key] = b.dense[key], 0
	}
	b.keys = b.keys[:0]
	return s
}
