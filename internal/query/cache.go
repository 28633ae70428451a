package query

import (
	"errors"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/live/capture"
)

// ClearCache removes the results and the captured launches of every project. Histories and marks stay.
func ClearCache(store *cache.Store) error {
	return errors.Join(store.Clear(), capture.RemoveAll(store.StateDir("projects")))
}
