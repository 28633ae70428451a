package cache

import (
	"errors"
	"os"
)

// Stats describes what the cache holds.
type Stats struct {
	Dir     string       `json:"dir"`
	Size    int64        `json:"size"`         // Bytes on disk of entries and blobs: what the cap applies to.
	History int64        `json:"history_size"` // The part of Size that is in inner stores.
	Entries map[Kind]int `json:"entries"`
	Blobs   int          `json:"blobs"`
}

// Stats lists the cache, reading no file.
func (s *Store) Stats() (Stats, error) {
	stats, err := s.ownStats()
	for _, store := range s.withInner()[1:] {
		inner, innerErr := store.ownStats()
		stats.Size, stats.History, err = stats.Size+inner.Size, stats.History+inner.Size, errors.Join(err, innerErr)
	}
	return stats, err
}

func (s *Store) ownStats() (Stats, error) {
	entries, entriesErr := s.listEntries(everyKind)
	blobs, blobsErr := s.listBlobs()
	stats := Stats{Dir: s.dir, Entries: map[Kind]int{}, Blobs: len(blobs)}
	for _, e := range entries {
		stats.Entries[e.ref.Kind]++
		stats.Size += e.size
	}
	for _, b := range blobs {
		stats.Size += b.size
	}
	return stats, errors.Join(entriesErr, blobsErr)
}

// VerifyReport says how many files were checked, and which were damaged.
type VerifyReport struct {
	Entries int            `json:"entries"`
	Blobs   int            `json:"blobs"`
	Damaged []DamagedError `json:"damaged"`
}

// Verify checks every blob and entry. It removes the damaged ones, and entries that lack a blob.
func (s *Store) Verify() (VerifyReport, error) {
	report := VerifyReport{Damaged: []DamagedError{}}
	if _, err := s.checkFormat(); err != nil {
		return report, err
	}
	entries, entriesErr := s.listEntries(everyKind)
	blobs, blobsErr := s.listBlobs()
	if err := errors.Join(entriesErr, blobsErr); err != nil {
		return report, err
	}
	report.Entries, report.Blobs = len(entries), len(blobs)
	var removeErr error
	removeIfDamaged := func(f file, err error) {
		if damaged, ok := errors.AsType[*DamagedError](err); ok && f.unchanged() {
			report.Damaged = append(report.Damaged, *damaged)
			if err := remove(f.path); err != nil {
				removeErr = err
			}
		}
	}
	for _, f := range blobs {
		if info, err := os.Lstat(f.path); err == nil {
			f.blob.Size = info.Size()
			removeIfDamaged(f.file, s.CheckBlob(f.blob))
		}
	}
	for _, f := range entries {
		removeIfDamaged(f.file, s.checkFinished(f))
	}
	return report, s.writeError(removeErr)
}

// checkFinished verifies an entry, and that its blobs are there.
func (s *Store) checkFinished(f entryFile) error {
	e, _, err := readEntry(f.ref, f.path)
	for _, b := range e.Blobs {
		if _, err := s.statBlob(b); err != nil {
			return &DamagedError{Path: f.path, Cause: Unfinished}
		}
	}
	return err
}
