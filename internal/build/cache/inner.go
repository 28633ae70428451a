package cache

import (
	"io/fs"
	"os"
	"path/filepath"
)

// maxInnerDepth is how many folders below the state folder an inner store may be.
const maxInnerDepth = 3

// OpenInner opens a store in a folder below StateDir. Its entries count toward the cap of s, and
// GC evicts them with those of s, least recently used first. Clear and Export leave them alone.
func (s *Store) OpenInner(dir string) (*Store, error) {
	inner, err := Open(dir)
	if err == nil {
		inner.outer = s
	}
	return inner, err
}

// withInner lists s, and then the inner stores of every project. One of a newer format is left out, and so untouched.
func (s *Store) withInner() []*Store {
	stores, pattern := []*Store{s}, markerName
	for range maxInnerDepth {
		pattern = "*/" + pattern
		markers, _ := fs.Glob(os.DirFS(s.path(stateArea)), pattern) // The pattern is valid.
		for _, marker := range markers {
			inner := &Store{dir: filepath.Dir(s.path(stateArea, marker)), outer: s}
			if marked, _ := inner.checkFormat(); marked {
				stores = append(stores, inner)
			}
		}
	}
	return stores
}
