package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func TestGCEvictsTheLeastRecentlyUsedAndSparesTheHeld(t *testing.T) {
	s := newStore(t)
	buildAll(t, s, "abcde")
	check(t, s.Hold("project", []Ref{resultRef("b")}))
	must(s.Get(Result, keyOf("a")))
	check(t, s.Walk(Result, func(Key, Entry) error { return nil }))

	want := GCReport{Limit: 3 * resultSize, Size: 3 * resultSize, Freed: 2 * resultSize, Entries: 2, Blobs: 2, Held: 1}
	equal(t, "report", must(s.GC(3*resultSize)), want)
	equal(t, "results", whole(s), "abe")
	must(s.GC(1))
	equal(t, "results under a tiny cap", whole(s), "b")
	equal(t, "size", must(s.Stats()).Size, resultSize)
}

func TestHoldsAreReplacedPerOwnerAndLapse(t *testing.T) {
	s := newStore(t)
	buildAll(t, s, "abcde")
	check(t, s.Hold("one", []Ref{resultRef("a")}))
	check(t, s.Hold("one", []Ref{resultRef("b")}))
	check(t, s.Hold("two", []Ref{resultRef("c")}))
	check(t, s.Hold("emptied", []Ref{resultRef("d")}))
	check(t, s.Hold("emptied", nil))
	check(t, s.Hold("deleted", []Ref{resultRef("e")}))
	age(t, s.path(holdsArea, digest.OfFields("deleted").String()), holdLife+claimLife)
	must(s.GC(0))
	equal(t, "results", whole(s), "bc")
}

func TestABlobLivesWhileAnyEntryOrWriterNeedsIt(t *testing.T) {
	s := newStore(t)
	b := must(s.PutBlob(artifact("a"), ".cubin"))
	build(t, s, "a") // A second writer of the same blob finishes first.
	must(s.GC(0))
	check(t, s.CheckBlob(b))

	check(t, s.Put(Result, keyOf("b"), Entry{Blobs: []Blob{b}}))
	check(t, s.Put(Result, keyOf("c"), Entry{Blobs: []Blob{b}}))
	must(s.GC(resultSize))
	equal(t, "results", whole(s), "c")
	equal(t, "size", must(s.GC(0)).Size, 0)
}

func TestAKilledWritersLeavingsGoAfterAnHour(t *testing.T) {
	s := newStore(t)
	b := must(s.PutBlob(artifact("a"), ""))
	temp := must(s.writeTemp(strings.NewReader("half")))
	must(s.GC(0))
	must(os.Stat(temp))

	age(t, temp, 2*claimLife)
	age(t, s.path(claimsArea, b.name()), 2*claimLife)
	equal(t, "size", must(s.GC(DefaultLimit)).Size, 0)
	equal(t, "files left", len(s.names(tempArea))+len(s.names(claimsArea)), 0)
}

func TestGCBesideWritersNeverTakesABlobFromAnEntry(t *testing.T) {
	s := newStore(t)
	const writers, rounds = 3, 60
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := range rounds {
				// Writers share blobs, and reuse those of entries that are being evicted.
				ref := resultRef(fmt.Sprint(w, "/", i))
				b := must(s.PutBlob(artifact(fmt.Sprint(i%4)), ""))
				if err := s.CheckBlob(b); err != nil {
					t.Errorf("before its entry: %v", err)
				}
				if err := s.Put(ref.Kind, ref.Key, Entry{Blobs: []Blob{b}}); err != nil {
					t.Error(err)
				}
				if s.CheckBlob(b) != nil {
					if _, err := s.Get(ref.Kind, ref.Key); err == nil {
						t.Error("an entry outlived its blob")
					}
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { group.Wait(); close(done) }()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		must(s.GC(0))
	}
	equal(t, "size", must(s.Stats()).Size, 0)
}

func TestMaybeGCKeepsTheCapAcrossShortProcesses(t *testing.T) {
	s := newStore(t)
	const limit = 20 * resultSize
	for i := range 60 {
		s = must(Open(s.Dir()))
		build(t, s, fmt.Sprint(i))
		s.MaybeGC(limit)
		size := must(s.Stats()).Size
		if size > limit || size < min(int64(i+1)*resultSize, limit-limit/slackShare) {
			t.Fatalf("after %d results the size is %d", i+1, size)
		}
		if i%7 == 0 {
			must(s.GC(limit))
		}
	}
	s.MaybeGC(limit / 2)
	equal(t, "fits a lowered cap", must(s.Stats()).Size <= limit/2, true)
}

func TestMaybeGCDoesNotRepeatAFutileCollection(t *testing.T) {
	s := newStore(t)
	build(t, s, "a")
	check(t, s.Hold("project", []Ref{resultRef("a")}))
	s.MaybeGC(100)
	witness := s.entryPath(resultRef("damaged"))
	overwrite(t, witness, nil)
	s.MaybeGC(100)
	must(os.Stat(witness))

	build(t, s, "b")
	s.MaybeGC(100)
	equal(t, "entries", must(s.Stats()).Entries[Result], 1)
}

func TestClearTakesOnlyWhatIsCached(t *testing.T) {
	s := newStore(t)
	buildAll(t, s, "ab")
	check(t, s.Hold("project", []Ref{resultRef("a")}))
	s.Count(map[Counter]int64{"hit": 1})
	scratch, lock := must(s.Scratch()), must(s.Lock(t.Context(), Key{}, nil))
	defer scratch.Remove()
	defer lock.Unlock()
	kept := []string{filepath.Join(s.Dir(), "notes"), filepath.Join(s.StateDir("project"), "pins"), filepath.Join(scratch.Dir, "a.ptx")}
	for _, a := range []area{entriesArea, blobsArea, claimsArea, holdsArea, locksArea, scratchArea, tempArea} {
		kept = append(kept, s.path(a, "notes"))
	}
	for _, path := range kept {
		overwrite(t, path, nil)
		age(t, path, 2*holdLife)
	}

	check(t, s.Clear())
	equal(t, "size", must(s.Stats()).Size, 0)
	equal(t, "counters", len(s.Counters()), 0)
	equal(t, "locked", s.Locked(Key{}), true)
	for _, path := range kept {
		must(os.Stat(path))
	}
}

func TestVerifyRemovesWhatIsDamaged(t *testing.T) {
	s := newStore(t)
	buildAll(t, s, "ab")
	overwrite(t, s.entryPath(resultRef("b")), []byte("cut"))
	overwrite(t, s.Path(build(t, s, "c")), artifact("other"))
	check(t, os.Remove(s.Path(build(t, s, "d"))))

	causes := map[Damage]int{}
	for _, damaged := range must(s.Verify()).Damaged {
		causes[damaged.Cause]++
	}
	equal(t, "causes", fmt.Sprint(causes), "map[altered:1 truncated:1 unfinished:2]")
	equal(t, "damaged on a second run", len(must(s.Verify()).Damaged), 0)
	var left string
	check(t, s.Walk(Result, func(key Key, e Entry) error {
		equal(t, "key", key, keyOf(string(e.Data)))
		left += string(e.Data)
		return nil
	}))
	equal(t, "entries", left, "a")
}
