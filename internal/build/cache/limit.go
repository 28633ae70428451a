package cache

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// DefaultLimit holds several builds of the largest kernel libraries, and fits a cluster's home quota.
const DefaultLimit = 5 << 30

// Limit is the size cap in bytes: KDEV_CACHE_SIZE, or DefaultLimit.
func Limit(getenv func(string) string) (int64, error) {
	text := getenv("KDEV_CACHE_SIZE")
	if text == "" {
		return DefaultLimit, nil
	}
	size, err := ParseSize(text)
	if err != nil {
		return 0, fmt.Errorf("KDEV_CACHE_SIZE: %w", err)
	}
	return size, nil
}

// ParseSize reads a size such as "5G", "1.5GiB", "500MB" or "1024". Units are powers of 1024.
func ParseSize(text string) (int64, error) {
	upper := strings.ToUpper(strings.TrimSpace(text))
	unit := strings.TrimLeft(upper, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(upper, unit), 64)
	unit = strings.TrimSpace(unit)
	for power, prefix := range []string{"", "K", "M", "G", "T"} {
		if unit != prefix && unit != prefix+"B" && (prefix == "" || unit != prefix+"IB") {
			continue
		}
		if size := math.Ldexp(number, 10*power); err == nil && size < math.MaxInt64 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size: write it like 5G, 500MB or 1024", text)
}

// The usage tally estimates the cache's size without listing it.
const (
	usageGrowth Counter = "growth" // Bytes written since the last GC began.
	usageSize   Counter = "total"  // Bytes that it left, in inner stores too.
	usageStuck  Counter = "stuck"  // The cap that it could not get under, or -1.
)

// slackShare is the part of the cap that MaybeGC frees, so that it lists the cache only once for
// each tenth of the cap written.
const slackShare = 10

func (s *Store) grew(size int64) {
	cmp.Or(s.outer, s).updateTally(usageArea, func(t tally) { t[usageGrowth] += diskSize(size) })
}

// MaybeGC collects if the cache may have outgrown limit and no other process is collecting.
// Otherwise it reads one small file. It is best effort; GC reports errors.
func (s *Store) MaybeGC(limit int64) {
	slack := limit / slackShare
	usage := s.readTally(usageArea)
	if size, measured := usage[usageSize]; measured {
		// When held entries alone exceed the cap, collecting again at once would free nothing.
		futile := usage[usageStuck] == limit && usage[usageGrowth] <= slack
		if size+usage[usageGrowth] <= limit || futile {
			return
		}
	}
	lock, err := s.tryLock(s.lockPath(Key(digest.OfFields("cache gc"))))
	if lock != nil {
		defer lock.Unlock()
	} else if err == nil {
		return
	}
	_, _ = s.collect(limit, limit-slack, s.withInner(), (*Store).held)
}
