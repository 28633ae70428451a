package cache

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestInnerStoresShareTheCap(t *testing.T) {
	outer, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	inner, err := outer.OpenInner(filepath.Join(outer.StateDir("projects"), "one", "history"))
	if err != nil {
		t.Fatal(err)
	}
	const entrySize, limit = 100 << 10, 500 << 10
	if err := inner.Hold("test", []Ref{{Kind: Result, Key: Key{0}}}); err != nil {
		t.Fatal(err)
	}
	for i := range byte(20) {
		if err := inner.Put(Result, Key{i}, Entry{Data: bytes.Repeat([]byte{i}, entrySize)}); err != nil {
			t.Fatal(err)
		}
		outer.MaybeGC(limit)
	}
	if err := outer.Clear(); err != nil {
		t.Fatal(err)
	}
	if stats, err := outer.Stats(); err != nil || stats.Size > limit || stats.History < 2*entrySize {
		t.Errorf("got %+v, %v", stats, err)
	}
	if _, err := inner.Get(Result, Key{0}); err != nil {
		t.Errorf("the held entry: %v", err)
	}
}
