package workspace

import (
	"crypto/rand"
	"errors"
	"log/slog"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
)

// Upkeep looks after the local cache and the shared one.
type Upkeep struct{ ws *Workspace }

// Tidy stores some counts. If the cache has grown, it also marks the builds to keep, and evicts down to the cap.
func (u Upkeep) Tidy(tally engine.Tally, grown bool) {
	if len(tally) > 0 {
		u.ws.Store.Count(tally)
	}
	if !grown {
		return
	}
	limit, err := u.ws.CacheLimit()
	if err := errors.Join(err, u.holdCurrent()); err != nil {
		slog.Debug("no eviction", "error", err)
		return
	}
	u.ws.Store.MaybeGC(limit)
}

// holdCurrent keeps each kernel's last two builds from eviction.
func (u Upkeep) holdCurrent() error {
	var current []cache.Ref
	histories := map[string]history.Kernel{}
	for _, k := range u.ws.Project.Kernels {
		// The build before the last is what kdev diff compares with.
		past := u.ws.History.Kernel(k.Name)
		histories[k.Name] = past
		for _, build := range []*history.Build{past.Last(), past.Previous()} {
			if build != nil {
				current = append(current, u.ws.Request(k).Refs(build.Key)...)
			}
		}
	}
	return errors.Join(u.ws.Store.Hold(u.ws.Root, current), u.ws.History.Hold(histories))
}

// ProbeCache finds out whether the cache takes writes.
func (u Upkeep) ProbeCache() error {
	const size = 1 << 20 // A full disk may still take a few bytes.
	_, err := u.ws.Store.PutBlob(append(make([]byte, size), rand.Text()...), "")
	return err
}

// ShrinkCache removes all but the last two builds of each kernel, of this project and of others, and what marks keep.
func (u Upkeep) ShrinkCache() error {
	if err := u.holdCurrent(); err != nil {
		return err
	}
	_, err := u.ws.Store.GC(0)
	return err
}
