package engine

import (
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
)

// The counters that all processes add to.
const (
	Hits               cache.Counter = "hits"
	Cutoffs            cache.Counter = "cutoffs"
	Compiles           cache.Counter = "compiles"
	SavedMilliseconds  cache.Counter = "milliseconds saved"
	BackgroundCompiles cache.Counter = "background compiles"
	// Consumed counts the launcher's hits on what a server had compiled.
	Consumed cache.Counter = "background compiles consumed"
)

// MissCounter counts the compiles with one cause.
func MissCounter(cause Cause) cache.Counter { return cache.Counter("miss: " + cause) }

// Tally holds counts that are not yet stored: see cache.Store.Count.
type Tally map[cache.Counter]int64

// Add counts a result.
func (t Tally) Add(result *Result) {
	switch result.Outcome {
	case model.Compiled:
		t[Compiles]++
		t[MissCounter(result.Cause)]++
		if result.Background {
			t[BackgroundCompiles]++
		}
	case model.Hit:
		t[Hits]++
		t[SavedMilliseconds] += result.Duration.Milliseconds()
	case model.Cutoff:
		t[Cutoffs]++
		t[SavedMilliseconds] += result.Duration.Milliseconds()
	}
}

// Saved is the compile time that hits and cutoffs have spared.
func (t Tally) Saved() time.Duration { return time.Duration(t[SavedMilliseconds]) * time.Millisecond }

// Misses returns the number of compiles by cause.
func (t Tally) Misses() map[Cause]int64 {
	misses := map[Cause]int64{}
	for counter, n := range t {
		if cause, ok := strings.CutPrefix(string(counter), string(MissCounter(""))); ok {
			misses[Cause(cause)] = n
		}
	}
	return misses
}
