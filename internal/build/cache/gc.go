package cache

import (
	"errors"
	"slices"
)

// GCReport says what a collection did. Sizes are bytes on disk.
type GCReport struct {
	Limit   int64 `json:"limit"`
	Size    int64 `json:"size"` // What is left: above Limit only by what is held or being written.
	Freed   int64 `json:"freed"`
	Entries int   `json:"entries_removed"`
	Blobs   int   `json:"blobs_removed"`
	Held    int   `json:"entries_held"`
}

// GC removes damaged entries, then the least recently used ones until the cache fits limit, and
// the blobs that no entry needs. It spares held entries and is safe beside writers.
func (s *Store) GC(limit int64) (GCReport, error) {
	return s.collect(limit, limit, s.withInner(), (*Store).held)
}

// Clear removes every entry, held or not, with its blobs, and resets the counters. It leaves state
// folders, what running compiles are using, and files that are not kdev's.
func (s *Store) Clear() error {
	if _, err := s.collect(0, 0, []*Store{s}, func(*Store) map[Ref]bool { return nil }); err != nil {
		return err
	}
	// The size that was just noted leaves the inner stores out.
	return s.writeError(errors.Join(remove(s.path(countersArea)), remove(s.path(usageArea))))
}

// collection is the state of one GC in one store.
type collection struct {
	store  *Store
	blobs  map[string]blobFile // By name.
	users  map[string]int      // How many entries list each blob.
	report *GCReport           // Shared by all the stores.
}

type listedEntry struct {
	entryFile
	blobs         []string
	damaged, held bool
	from          *collection
}

// collect shrinks some stores together to target, which is at most limit.
func (s *Store) collect(limit, target int64, stores []*Store, spared func(*Store) map[Ref]bool) (GCReport, error) {
	if _, err := s.checkFormat(); err != nil {
		return GCReport{}, err
	}
	growth := s.readTally(usageArea)[usageGrowth]
	report := GCReport{Limit: limit}
	var entries []listedEntry
	for _, store := range stores {
		store.Sweep()
		c := &collection{store: store, blobs: map[string]blobFile{}, users: map[string]int{}, report: &report}
		listed, err := c.list(spared(store))
		if err != nil {
			return report, err
		}
		entries = append(entries, listed...)
	}
	if err := evict(entries, target, &report); err != nil {
		return report, s.writeError(err)
	}
	s.updateTally(usageArea, func(t tally) {
		t[usageSize], t[usageGrowth], t[usageStuck] = report.Size, max(0, t[usageGrowth]-growth), -1
		if report.Size > target {
			t[usageStuck] = limit
		}
	})
	return report, nil
}

// list returns the entries, and drops the orphans, so that no entry is evicted to make room for them.
// Claims rely on blobs being listed before them.
func (c *collection) list(held map[Ref]bool) ([]listedEntry, error) {
	blobs, err := c.store.listBlobs()
	if err != nil {
		return nil, err
	}
	for _, b := range blobs {
		c.blobs[b.blob.name()] = b
		c.report.Size += b.size
	}
	files, err := c.store.listEntries(everyKind)
	if err != nil {
		return nil, err
	}
	entries := make([]listedEntry, 0, len(files))
	for _, f := range files {
		e, _, err := readEntry(f.ref, f.path)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		listed := listedEntry{entryFile: f, damaged: err != nil, held: held[f.ref], from: c}
		for _, b := range e.Blobs {
			listed.blobs = append(listed.blobs, b.name())
			c.users[b.name()]++
		}
		entries = append(entries, listed)
		c.report.Size += f.size
	}
	for name := range c.blobs {
		if err := c.dropIfUnused(name); err != nil {
			return nil, c.store.writeError(err)
		}
	}
	return entries, nil
}

// evict drops the damaged entries, and the least recently used until the report fits target.
func evict(entries []listedEntry, target int64, report *GCReport) error {
	slices.SortFunc(entries, func(a, b listedEntry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		switch {
		case e.held && !e.damaged:
			report.Held++
		case (e.damaged || report.Size > target) && e.unchanged():
			if err := e.from.dropEntry(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collection) dropEntry(e listedEntry) error {
	if err := remove(e.path); err != nil {
		return err
	}
	c.report.Entries++
	c.freed(e.size)
	for _, name := range e.blobs {
		c.users[name]--
		if err := c.dropIfUnused(name); err != nil {
			return err
		}
	}
	return nil
}

func (c *collection) dropIfUnused(name string) error {
	b, listed := c.blobs[name]
	if !listed || c.users[name] > 0 {
		return nil
	}
	removed, err := c.store.removeBlob(b)
	if removed {
		c.report.Blobs++
		c.freed(b.size)
	}
	return err
}

func (c *collection) freed(size int64) {
	c.report.Freed += size
	c.report.Size -= size
}

// DropUnlisted removes the blobs of this store alone that no entry lists, as after Delete.
func (s *Store) DropUnlisted() error {
	c := &collection{store: s, blobs: map[string]blobFile{}, users: map[string]int{}, report: &GCReport{}}
	_, err := c.list(nil)
	return err
}
