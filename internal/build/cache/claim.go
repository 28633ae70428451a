package cache

import (
	"context"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// A claim protects a blob between PutBlob and the Put of its entry. It is a file named after the
// blob, whose length counts the writers that are between the two.
//
// GC lists blobs, then entries, and removes a blob only if it is unclaimed and untouched since it
// was listed. Put touches the blob before it gives up the claim. So whenever GC runs, it sees the
// claim, the touch or the entry.

const (
	// claimLife outlasts any compile, and bounds how long a killed writer's leavings stay.
	claimLife = time.Hour
	// briefWait is for locks that are held for microseconds: past it, the holder has been suspended.
	briefWait = 2 * time.Second
)

// guard runs change while it has the blob to itself. It runs it even with no lock: GC must work
// on a full disk, and losing the race costs only a miss.
func (s *Store) guard(b Blob, change func(claim string) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), briefWait)
	defer cancel()
	if lock, err := s.Lock(ctx, Key(digest.OfFields("cache blob", b.name())), nil); err == nil {
		defer lock.Unlock()
	}
	return change(s.path(claimsArea, b.name()))
}

// claimants counts the writers that hold a claim. One that has lapsed has none.
func claimants(claim string) int64 {
	info, err := os.Stat(claim)
	if err != nil || time.Since(info.ModTime()) > claimLife {
		return 0
	}
	return info.Size()
}

func (s *Store) claim(b Blob) error {
	return s.guard(b, func(claim string) error {
		n := claimants(claim)
		f, err := s.openFile(claim, os.O_WRONLY|os.O_CREATE)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		defer touch(claim)
		return f.Truncate(n + 1)
	})
}

// releaseClaim gives up a writer's claim, once its entry is written or cannot be.
func (s *Store) releaseClaim(b Blob) {
	// Most of a manifest's blobs are old, and a lock for each would cost more than the entry.
	if _, err := os.Lstat(s.path(claimsArea, b.name())); absent(err) {
		touch(s.Path(b))
		return
	}
	_ = s.guard(b, func(claim string) error { // A claim that stays will lapse.
		touch(s.Path(b))
		if n := claimants(claim); n > 1 {
			return os.Truncate(claim, n-1)
		}
		return remove(claim)
	})
}

// removeBlob removes a blob that no listed entry needs, unless a writer has wanted it since.
func (s *Store) removeBlob(f blobFile) (removed bool, err error) {
	err = s.guard(f.blob, func(claim string) error {
		if claimants(claim) > 0 || !f.unchanged() {
			return nil
		}
		removed = true
		return remove(f.path)
	})
	return removed && err == nil, err
}
