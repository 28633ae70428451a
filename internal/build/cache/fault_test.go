package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func wantWriteError(t *testing.T, err error, remedy string) {
	t.Helper()
	if _, ok := errors.AsType[*WriteError](err); !ok || !strings.Contains(err.Error(), remedy) {
		t.Fatalf("got %v, want a WriteError that says %q", err, remedy)
	}
}

func TestAReadOnlyCacheServesHitsAndResumes(t *testing.T) {
	if childStore() == nil {
		startChild(t, newStore(t)).finish(t)
		return
	}
	if os.Getuid() == 0 { // Root ignores modes.
		const nobody = 65534
		check(t, syscall.Setuid(nobody))
		t.Setenv("TMPDIR", "/tmp")
		t.Setenv("GOTMPDIR", "")
	}
	s := newStore(t)
	build(t, s, "a")
	chmodFolders := func(mode fs.FileMode) {
		walk(t, s.Dir(), func(path string, info fs.FileInfo) {
			if info.IsDir() {
				check(t, os.Chmod(path, mode))
			}
		})
	}
	chmodFolders(0o500)

	s = must(Open(s.Dir()))
	check(t, s.CheckBlob(must(s.Get(Result, keyOf("a"))).Blobs[0]))
	_, blobErr := s.PutBlob(artifact("b"), "")
	_, lockErr := s.Lock(t.Context(), keyOf("b"), nil)
	_, scratchErr := s.Scratch()
	for _, err := range []error{blobErr, lockErr, scratchErr, s.Put(Result, keyOf("b"), Entry{}), s.Hold("p", []Ref{{}}), s.Clear()} {
		wantWriteError(t, err, "make it writable")
		equal(t, "message", err.Error(), blobErr.Error())
	}

	chmodFolders(dirMode)
	build(t, s, "b")
	equal(t, "results", whole(s), "ab")

	scratch := must(s.Scratch())
	overwrite(t, filepath.Join(scratch.Dir, "copy", "file"), nil)
	check(t, os.Chmod(filepath.Join(scratch.Dir, "copy"), 0o500))
	scratch.Remove()
	equal(t, "scratch folders left", len(s.names(scratchArea)), 0)
}

func TestAWriteThatRunsOutOfRoomLeavesNothing(t *testing.T) {
	s := childStore()
	if s == nil {
		startChild(t, newStore(t)).finish(t)
		return
	}
	source := filepath.Join(t.TempDir(), "a.out")
	overwrite(t, source, artifact("a"))
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: usual.Max}))
	_, blobErr := s.PutBlob(artifact("a"), ".cubin")
	_, fileErr := s.PutFile(source, ".cubin")
	entryErr := s.Put(Result, keyOf("a"), Entry{Data: artifact("a")})
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

	for _, err := range []error{blobErr, fileErr, entryErr} {
		wantWriteError(t, err, "ulimit -f")
	}
	equal(t, "files, the marker among them", len(must(listFiles(s.Dir()))), 1)
	build(t, s, "a")
	equal(t, "results", whole(s), "a")
}

func TestWriteErrorsCarryTheirRemedy(t *testing.T) {
	for errno, remedy := range map[syscall.Errno]string{
		syscall.ENOSPC: "free some space", syscall.EDQUOT: "quota", syscall.EROFS: "make it writable", syscall.ENOLCK: "locks enabled",
	} {
		wantWriteError(t, newStore(t).writeError(&fs.PathError{Op: "write", Err: errno}), remedy)
	}
}

func TestAFolderThatCannotBeMadeStillOpens(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "file")
	overwrite(t, obstacle, nil)
	s := must(Open(filepath.Join(obstacle, "cache")))
	_, err := s.Get(Result, keyOf("a"))
	equal(t, "Get", err, ErrNotFound)
	equal(t, "size", must(s.Stats()).Size, 0)
	wantWriteError(t, s.Put(Result, keyOf("a"), Entry{}), "KDEV_CACHE_DIR")

	check(t, os.Remove(obstacle))
	build(t, s, "a")
	equal(t, "results", whole(s), "a")
}

func TestWorkResumesAfterTheFolderIsDeleted(t *testing.T) {
	s := newStore(t)
	build(t, s, "a")
	orphaned := must(s.Lock(t.Context(), keyOf("a"), nil))
	check(t, os.RemoveAll(s.Dir()))

	defer must(s.Lock(t.Context(), keyOf("a"), nil)).Unlock()
	orphaned.Unlock()
	equal(t, "the new lock holds", s.Locked(keyOf("a")), true)
	build(t, s, "b")
	equal(t, "results", whole(s), "b")
	equal(t, "marker", must(s.checkFormat()), true)
}

func TestKillingAWriterAtAnyMomentDamagesNothing(t *testing.T) {
	if s := childStore(); s != nil {
		for i := 0; ; i++ {
			name := fmt.Sprint(os.Getpid(), i)
			lock, scratch := must(s.Lock(t.Context(), keyOf("shared"), nil)), must(s.Scratch())
			fmt.Println()
			build(t, s, name)
			s.MaybeGC(10 * resultSize)
			scratch.Remove()
			lock.Unlock()
		}
	}
	s := newStore(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		writer := startChild(t, s)
		for range 1 + random.IntN(8) {
			writer.line()
		}
		for range random.IntN(300) { // Busy work moves the kill through the writer's loop.
			s.Locked(Key{})
		}
		writer.kill()
		equal(t, "locked", s.Locked(keyOf("shared")), false)
		equal(t, "damaged files", len(must(s.Verify()).Damaged), 0)
	}
	s.Sweep()
	equal(t, "locks and scratch folders left", len(s.names(locksArea))+len(s.names(scratchArea)), 0)
}
