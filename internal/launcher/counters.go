package launcher

import (
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

const unchangedPrefix = "ran unchanged: "

// Unchanged picks from the cache's counters how many commands ran unchanged, by reason.
func Unchanged(counters map[cache.Counter]int64) map[string]int64 {
	reasons := map[string]int64{}
	for counter, n := range counters {
		if reason, ok := strings.CutPrefix(string(counter), unchangedPrefix); ok {
			reasons[reason] = n
		}
	}
	return reasons
}

func countUnchanged(store *cache.Store, reason string) {
	store.Count(engine.Tally{cache.Counter(unchangedPrefix + reason): 1})
}

func countResult(store *cache.Store, result *engine.Result) {
	tally := engine.Tally{}
	tally.Add(result)
	if result.Background && result.Where == "" && consume(store, result.Key) {
		tally[engine.Consumed]++
	}
	store.Count(tally)
}

// consume reports whether this is the first use of a result by a build.
func consume(store *cache.Store, result cache.Key) bool {
	mark := cache.Key(digest.OfFields("consumed", result.String()))
	if _, err := store.Get(cache.Memo, mark); err == nil {
		return false
	}
	return store.Put(cache.Memo, mark, cache.Entry{}) == nil
}
