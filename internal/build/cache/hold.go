package cache

import (
	"bytes"
	"encoding/json"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// holdLife outlasts a holiday, yet frees the artifacts of a checkout that was deleted.
const holdLife = 30 * 24 * time.Hour

// Hold replaces owner's set of current entries, which eviction spares with their blobs.
// It lapses if it is not repeated within 30 days.
func (s *Store) Hold(owner string, refs []Ref) error {
	path := s.path(holdsArea, digest.OfFields(owner).String())
	if len(refs) == 0 {
		return s.writeError(remove(path))
	}
	data, err := json.Marshal(refs)
	if err != nil {
		return err
	}
	return s.writeError(s.writeFile(path, bytes.NewReader(data)))
}

// held returns every owner's entries, and removes the holds that have lapsed.
func (s *Store) held() map[Ref]bool {
	held := map[Ref]bool{}
	for _, name := range s.names(holdsArea) {
		if new(digest.Sum).UnmarshalText([]byte(name)) != nil {
			continue
		}
		path := s.path(holdsArea, name)
		if olderThan(path, holdLife) {
			_ = os.Remove(path)
			continue
		}
		var refs []Ref
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &refs) == nil {
			for _, ref := range refs {
				held[ref] = true
			}
		}
	}
	return held
}
