package cache

import (
	"fmt"
	"testing"
)

// BenchmarkHit is the store's share of a launcher hit.
func BenchmarkHit(b *testing.B) {
	s := newStore(b)
	build(b, s, "a")
	for b.Loop() {
		s := must(Open(s.Dir()))
		must(s.ReadBlob(must(s.Get(Result, keyOf("a"))).Blobs[0]))
		s.Count(map[Counter]int64{"hit": 1, "saved-ms": 2900})
	}
}

func BenchmarkStore(b *testing.B) {
	s := newStore(b)
	for i := 0; b.Loop(); i++ {
		build(b, s, fmt.Sprint(i))
		s.MaybeGC(DefaultLimit)
	}
}

func BenchmarkGCOf10000Results(b *testing.B) {
	s := newStore(b)
	for i := range 10_000 {
		build(b, s, fmt.Sprint(i))
	}
	for b.Loop() {
		must(s.GC(DefaultLimit))
	}
}
