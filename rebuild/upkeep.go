package rebuild

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/model"
)

// upkeep looks after the cache: its counters, its cap, and its faults.
type upkeep struct {
	tidyTimed bool
	grown     bool
	// stranded are the kernels that could not be built because the cache refused a write.
	stranded []*entry
}

const (
	// tidyDelay keeps upkeep out of the way of a save's verdict.
	tidyDelay = 500 * time.Millisecond
	// mendInterval is how often a cache that refused a write is tried again.
	mendInterval = 2 * time.Second
)

func (l *Loop) needsTidying(grown bool) {
	if l.grown = l.grown || grown; l.tidyTimed || !l.options.Watch {
		return
	}
	l.tidyTimed = true
	l.after(max(tidyDelay, time.Duration(len(l.order))*time.Millisecond), func() {
		l.tidyTimed = false
		l.workers.Go(l.tidyUp())
	})
}

// tidyUp returns the work that is due, to be done off the loop's goroutine.
func (l *Loop) tidyUp() func() {
	ws, tally, grown, limit := l.ws, l.tally, l.grown, l.setup.CacheLimit
	l.tally, l.grown = engine.Tally{}, false
	return func() {
		if len(tally) > 0 {
			ws.Store.Count(tally)
		}
		if !grown {
			return
		}
		var current []cache.Ref
		histories := map[string]history.Kernel{}
		for _, k := range ws.Project.Kernels {
			// The build before the last is what kdev diff compares with.
			past := ws.History.Kernel(k.Name)
			histories[k.Name] = past
			for _, build := range []*history.Build{past.Last(), past.Previous()} {
				if build != nil {
					current = append(current, ws.Request(k).Refs(build.Key)...)
				}
			}
		}
		if ws.Store.Hold(ws.Root, current) == nil && ws.History.Hold(histories) == nil {
			ws.Store.MaybeGC(limit)
		}
	}
}

// cacheTrouble shows a refused write once, and watches for the cache to be mended.
func (l *Loop) cacheTrouble(err error) {
	if l.notices[cacheTopic] == (model.Notice{}) {
		l.notify(cacheTopic, err.Error(), true)
		l.after(mendInterval, l.tryCache)
	}
}

func (l *Loop) tryCache() {
	store := l.ws.Store
	l.workers.Go(func() {
		// A full disk may still take a few bytes.
		const trialSize = 1 << 20
		if _, err := store.PutBlob(append(make([]byte, trialSize), rand.Text()...), ""); err != nil {
			l.after(mendInterval, l.tryCache)
			return
		}
		l.post(func() {
			l.notify(cacheTopic, "", false)
			waiting := slices.DeleteFunc(l.stranded, func(e *entry) bool {
				return e.phase != resting || e.settled != nil || l.entries[e.kernel.Name] != e
			})
			l.outdate(l.newWave(nil), waiting, func(*entry) string { return "the cache is mended" })
			l.stranded = nil
		})
	})
}
