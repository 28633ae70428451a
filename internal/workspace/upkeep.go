package workspace

import (
	"crypto/rand"
	"errors"
	"log/slog"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
)

// Tidy stores some counts. If the cache has grown, it also marks the builds to keep, and evicts down to the cap.
func (w *Workspace) Tidy(tally engine.Tally, grown bool) {
	if len(tally) > 0 {
		w.Store.Count(tally)
	}
	if !grown {
		return
	}
	limit, err := w.CacheLimit()
	if err := errors.Join(err, w.holdCurrent()); err != nil {
		slog.Debug("no eviction", "error", err)
		return
	}
	w.Store.MaybeGC(limit)
}

// holdCurrent keeps each kernel's last two builds from eviction.
func (w *Workspace) holdCurrent() error {
	var current []cache.Ref
	histories := map[string]history.Kernel{}
	for _, k := range w.Project.Kernels {
		// The build before the last is what kdev diff compares with.
		past := w.History.Kernel(k.Name)
		histories[k.Name] = past
		for _, build := range []*history.Build{past.Last(), past.Previous()} {
			if build != nil {
				current = append(current, w.Request(k).Refs(build.Key)...)
			}
		}
	}
	return errors.Join(w.Store.Hold(w.Root, current), w.History.Hold(histories))
}

// ProbeCache finds out whether the cache takes writes.
func (w *Workspace) ProbeCache() error {
	const size = 1 << 20 // A full disk may still take a few bytes.
	_, err := w.Store.PutBlob(append(make([]byte, size), rand.Text()...), "")
	return err
}

// ShrinkCache removes all but the last two builds of each kernel, of this project and of others, and what marks keep.
func (w *Workspace) ShrinkCache() error {
	if err := w.holdCurrent(); err != nil {
		return err
	}
	_, err := w.Store.GC(0)
	return err
}
