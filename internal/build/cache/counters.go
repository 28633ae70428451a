package cache

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// Counter names a running total that all processes share.
type Counter string

// OtherCounter takes the counts of new names once there are too many.
const OtherCounter Counter = "other"

// Names can quote a reason, so both their number and length are bounded to keep Count cheap.
const (
	maxCounters    = 128
	maxCounterName = 160
	maxTallySize   = 256 << 10
)

// tallyWait bounds what a suspended process can cost the others: past it, the update is lost.
const tallyWait = 500 * time.Millisecond

type tally map[Counter]int64

// Count adds to counters. It is best effort: a cache that cannot be written counts nothing.
func (s *Store) Count(deltas map[Counter]int64) {
	s.updateTally(countersArea, func(t tally) {
		for name, delta := range deltas {
			name = Counter(strings.ToValidUTF8(string(name[:min(len(name), maxCounterName)]), ""))
			// Plain names are the program's own few, and must not be crowded out by reasons.
			room := maxCounters
			if strings.Contains(string(name), ":") {
				room /= 2
			}
			if _, known := t[name]; !known && len(t) >= room {
				name = OtherCounter
			}
			t[name] += delta
		}
	})
}

// Counters returns the totals since the cache was last cleared.
func (s *Store) Counters() map[Counter]int64 { return s.readTally(countersArea) }

func (s *Store) readTally(a area) tally {
	f, err := os.Open(s.path(a))
	if err != nil {
		return tally{}
	}
	defer unlockAndClose(f)
	lockTally(f, syscall.LOCK_SH)
	return decodeTally(f)
}

// updateTally rewrites a small file in place, which is several times cheaper than a rename.
func (s *Store) updateTally(a area, change func(tally)) {
	f, err := s.openFile(s.path(a), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return
	}
	defer unlockAndClose(f)
	if !lockTally(f, syscall.LOCK_EX) {
		return
	}
	t := decodeTally(f)
	change(t)
	if data, err := json.Marshal(t); err == nil {
		if _, err := f.WriteAt(data, 0); err == nil {
			_ = f.Truncate(int64(len(data)))
		}
	}
}

func lockTally(f *os.File, how int) bool {
	deadline := time.Now().Add(tallyWait)
	for {
		if got, err := tryFlock(f, how); got || err != nil || time.Now().After(deadline) {
			return got
		}
		time.Sleep(firstPause)
	}
}

// decodeTally starts from zero if the file is damaged.
func decodeTally(f *os.File) tally {
	var t tally
	if json.NewDecoder(io.LimitReader(f, maxTallySize)).Decode(&t) != nil || t == nil {
		return tally{}
	}
	return t
}
