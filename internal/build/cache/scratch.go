package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

const lockSuffix = ".lock"

// Scratch is a private work folder. A lock beside it shows that its process lives, so keep the
// value until Remove.
type Scratch struct {
	Dir  string
	lock *Lock
}

// Scratch makes an empty folder on the cache's file system.
func (s *Store) Scratch() (*Scratch, error) {
	for {
		dir := s.path(scratchArea, randomName())
		lock, err := s.tryLock(dir + lockSuffix)
		if err != nil {
			return nil, s.writeError(err)
		}
		if lock == nil {
			continue // A sweep got to the new lock file first.
		}
		if err := os.Mkdir(dir, dirMode); err != nil {
			lock.Unlock()
			return nil, s.writeError(err)
		}
		return &Scratch{Dir: dir, lock: lock}, nil
	}
}

// Remove deletes the folder. What cannot be deleted now is left to a later Sweep.
func (s *Scratch) Remove() {
	defer s.lock.Unlock()
	if os.RemoveAll(s.Dir) == nil {
		return
	}
	// A copy of someone's tree can hold read-only folders.
	_ = filepath.WalkDir(s.Dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, dirMode)
		}
		return nil
	})
	_ = os.RemoveAll(s.Dir)
}

// Sweep removes what dead processes left: scratch folders, lock files, half-written files and
// lapsed claims. It does what it can; nothing depends on it but disk space.
func (s *Store) Sweep() {
	if _, err := s.checkFormat(); err != nil {
		return
	}
	for _, name := range s.names(scratchArea) {
		if !strings.HasPrefix(name, ownPrefix) {
			continue
		}
		dir := s.path(scratchArea, strings.TrimSuffix(name, lockSuffix))
		if lock, _ := s.tryLock(dir + lockSuffix); lock != nil {
			(&Scratch{Dir: dir, lock: lock}).Remove()
		}
	}
	for _, name := range s.names(locksArea) {
		var key Key
		if key.UnmarshalText([]byte(name)) != nil {
			continue
		}
		if lock, _ := s.tryLock(s.lockPath(key)); lock != nil {
			lock.Unlock()
		}
	}
	for _, name := range s.names(tempArea) {
		if path := s.path(tempArea, name); strings.HasPrefix(name, ownPrefix) && olderThan(path, claimLife) {
			_ = os.Remove(path)
		}
	}
	for _, name := range s.names(claimsArea) {
		if b, ok := parseBlobName(name); ok {
			_ = s.guard(b, func(claim string) error {
				if claimants(claim) > 0 {
					return nil
				}
				return remove(claim)
			})
		}
	}
}

func (s *Store) names(a area) []string {
	entries, _ := os.ReadDir(s.path(a))
	return lists.Map(entries, fs.DirEntry.Name)
}

func olderThan(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > age
}
