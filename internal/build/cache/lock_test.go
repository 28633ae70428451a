package cache

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestEightProcessesBuildAKeyOnce(t *testing.T) {
	const keys = "abcdefghij"
	if s := childStore(); s != nil {
		fmt.Println("ready")
		awaitParent()
		for name := range strings.SplitSeq(keys, "") {
			lock := must(s.Lock(t.Context(), keyOf(name), nil))
			if _, err := s.Get(Result, keyOf(name)); err != nil {
				fmt.Println("built", name)
				build(t, s, name)
			}
			lock.Unlock()
		}
		return
	}
	s := newStore(t)
	var children []*child
	for range 8 {
		children = append(children, startChild(t, s))
		children[len(children)-1].line()
	}
	for _, c := range children {
		check(t, c.input.Close())
	}
	builds := 0
	for _, c := range children {
		builds += strings.Count(c.finish(t), "built")
	}
	equal(t, "builds", builds, len(keys))
	equal(t, "results", whole(s), keys)
	equal(t, "lock files left", len(s.names(locksArea)), 0)
}

func TestGoroutinesExcludeEachOtherBesideSweeps(t *testing.T) {
	s := newStore(t)
	var inside atomic.Int32
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			for range 100 {
				lock := must(s.Lock(t.Context(), Key{}, nil))
				if inside.Add(1) != 1 || !s.Locked(Key{}) {
					t.Error("the lock did not exclude")
				}
				inside.Add(-1)
				lock.Unlock()
				s.Sweep()
			}
		})
	}
	group.Wait()
}

func TestALockDiesWithItsProcessThoughItsCompilerLives(t *testing.T) {
	if s := childStore(); s != nil {
		defer must(s.Lock(t.Context(), Key{}, nil)).Unlock()
		scratch := must(s.Scratch())
		defer scratch.Remove()
		// This stands for a compiler: it runs until the test closes a pipe that outlives us.
		compiler := exec.Command("cat", filepath.Join(s.Dir(), "pipe"))
		check(t, compiler.Start())
		fmt.Println(scratch.Dir)
		awaitParent()
		return
	}
	s := newStore(t)
	check(t, exec.Command("mkfifo", filepath.Join(s.Dir(), "pipe")).Run())
	holder := startChild(t, s)
	scratchDir := holder.line()
	pipe := must(os.OpenFile(filepath.Join(s.Dir(), "pipe"), os.O_WRONLY, 0))
	defer func() { _ = pipe.Close() }()

	s.Sweep()
	must(os.Stat(scratchDir))
	equal(t, "locked", s.Locked(Key{}), true)
	s.RequestBoost(Key{})
	lock := must(s.Lock(t.Context(), Key{}, holder.kill))
	defer lock.Unlock()
	equal(t, "hurried by a request to the dead", lock.BoostRequested(), false)

	s.Sweep()
	equal(t, "scratch folders left", len(s.names(scratchArea)), 0)
}

func TestAWaiterIsToldOnceAndCanGiveUp(t *testing.T) {
	s := newStore(t)
	equal(t, "locked at first", s.Locked(Key{}), false)
	holder := must(s.Lock(t.Context(), Key{}, func() { t.Error("waited for a free lock") }))
	defer holder.Unlock()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := s.Lock(ctx, Key{}, cancel)
	equal(t, "error", err, context.Canceled)

	waits := 0
	must(s.Lock(t.Context(), Key{}, func() { waits++; go holder.Unlock() })).Unlock()
	equal(t, "waits", waits, 1)
}

func TestAForegroundWaiterHurriesTheHolder(t *testing.T) {
	s := newStore(t)
	s.RequestBoost(Key{})
	holder := must(s.Lock(t.Context(), Key{}, nil))
	equal(t, "hurried at first", holder.BoostRequested(), false)
	next := make(chan *Lock)
	go func() { next <- must(s.Lock(t.Context(), Key{}, func() { s.RequestBoost(Key{}) })) }()
	eventually(t, "the holder is hurried", holder.BoostRequested)
	holder.Unlock()
	lock := <-next
	defer lock.Unlock()
	equal(t, "the waiter is hurried by itself", lock.BoostRequested(), false)
}

// Locked reports whether a live process holds the lock on key.
func (s *Store) Locked(key Key) bool {
	f, err := os.Open(s.lockPath(key))
	if err != nil {
		return false
	}
	defer unlockAndClose(f)
	got, err := tryFlock(f, syscall.LOCK_SH)
	return !got && err == nil
}
