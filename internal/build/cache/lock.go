package cache

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

// Waiters poll, because a blocked flock cannot be cancelled. The longest pause is small beside
// any compile, and costs no measurable CPU.
const (
	firstPause   = 100 * time.Microsecond
	longestPause = 5 * time.Millisecond
)

// Lock is an exclusive flock. It dies with its process, and children do not inherit it.
//
// Only a lock's holder may remove its file, and a lock counts only if its file still has its name.
// That lets Unlock remove the file without letting in two holders.
type Lock struct {
	file    *os.File
	release sync.Once
}

// Lock waits for the lock on key. If it has to wait, it first calls onWait, which may be nil.
func (s *Store) Lock(ctx context.Context, key Key, onWait func()) (*Lock, error) {
	path := s.lockPath(key)
	boosted := false
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if lock, err := s.tryLock(path); lock != nil || err != nil {
			return lock, s.writeError(err)
		}
		if onWait != nil {
			onWait()
			onWait = nil
		}
		// A request for a boost outlives the holder that it was made to.
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			boosted = true
		} else if boosted {
			s.RequestBoost(key)
		}
		time.Sleep(pause)
	}
}

func (s *Store) lockPath(key Key) string { return s.path(locksArea, key.String()) }

// tryLock returns nil if another holds the lock.
func (s *Store) tryLock(path string) (*Lock, error) {
	for {
		f, err := s.openFile(path, os.O_RDWR|os.O_CREATE)
		if err != nil {
			return nil, err
		}
		if got, err := tryFlock(f, syscall.LOCK_EX); !got {
			_ = f.Close()
			return nil, err
		}
		lock := &Lock{file: f}
		if !lock.named() {
			unlockAndClose(f)
			continue
		}
		if lock.BoostRequested() {
			_ = f.Truncate(0) // The request was made to a holder that died.
		}
		return lock, nil
	}
}

func tryFlock(f *os.File, how int) (bool, error) {
	err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, err
}

// unlockAndClose unlocks first, since a child between fork and exec shares the descriptor.
func unlockAndClose(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
	_ = f.Close()
}

// named reports whether the lock's file still has its name.
func (l *Lock) named() bool {
	held, err := l.file.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(l.file.Name())
	return err == nil && os.SameFile(held, current)
}

// Unlock releases the lock. It may be called more than once.
func (l *Lock) Unlock() {
	l.release.Do(func() {
		if l.named() {
			_ = os.Remove(l.file.Name())
		}
		unlockAndClose(l.file)
	})
}

// RequestBoost tells the holder of key's lock, if there is one, that someone is waiting in the foreground.
func (s *Store) RequestBoost(key Key) { _ = os.Truncate(s.lockPath(key), 1) }

// BoostRequested reports whether RequestBoost was called while the lock was held.
func (l *Lock) BoostRequested() bool {
	info, err := l.file.Stat()
	return err == nil && info.Size() > 0
}
