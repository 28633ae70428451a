package watcher

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

func (s *story) expectMode(polling bool, words string) {
	s.Helper()
	if mode := s.Mode(); mode.Polling != polling || !strings.Contains(mode.Reason, words) || words == "" && mode.Reason != "" {
		s.Fatalf("mode %+v, want polling %t and %q", mode, polling, words)
	}
}

// onNFS makes the folders with "nfs" in their path give no events.
func (s *story) onNFS() {
	isNFS := func(dir string) bool { return strings.Contains(strings.TrimPrefix(dir, s.base), "nfs") }
	s.sys.remoteFileSystem = func(dir string) string {
		if isNFS(dir) {
			return "NFS"
		}
		return ""
	}
	s.sys.addWatch = func(events *fsnotify.Watcher, dir string) error {
		if isNFS(dir) {
			return nil
		}
		return events.Add(dir)
	}
}

func TestOnlyFoldersWithoutEventsArePolled(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.onNFS()
	s.sh("mkdir local ../nfs")
	s.watch()
	s.expectMode(false, "")
	s.expect("mkdir -p ../new/sub; mv ../new nfs", "nfs")
	s.expectMode(true, "2 folders on NFS")
	s.expect("echo 1 > nfs/sub/x.h; echo 1 > local/x.h", "nfs/sub/x.h", "local/x.h")
	s.expect("rm -r nfs", "nfs")
	s.expectMode(false, "")
	s.follow("../nfs/sdk")
	s.expect("mkdir ../nfs/sdk", "../nfs/sdk")
	s.expectMode(true, "1 folder on NFS")
	s.expect("echo 1 > ../nfs/sdk/x.h", "../nfs/sdk/x.h")
}

// limitWatches refuses watches as the kernel does, once n stand from the root down.
func (s *story) limitWatches(n int) {
	s.sys.addWatch = func(events *fsnotify.Watcher, dir string) error {
		if len(events.WatchList()) >= n+strings.Count(s.root, "/") {
			return syscall.ENOSPC
		}
		return events.Add(dir)
	}
}

func TestWatchLimit(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.limitWatches(2)
	s.sh("mkdir a")
	s.watch()
	s.expectMode(false, "")
	s.expect("mkdir -p b/c", "b")
	s.expectMode(true, watchLimitRemedy)
	s.sh("echo 1 > a/x.h; echo 1 > b/c/x.h")
	s.awaitCovered("a/x.h", "b/c/x.h")
}

func TestNoWatcherInstanceLeft(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.sys.newEvents = func() (*fsnotify.Watcher, error) { return nil, syscall.EMFILE }
	s.watch()
	s.expectMode(true, instanceLimitRemedy)
	s.expect("echo 1 > a.cu", "a.cu")
}

func TestQueueOverflow(t *testing.T) {
	s := newStory(t)
	s.sh("mkdir old; touch 0 1")
	s.sys.newEvents = fsnotify.NewWatcher
	stalled, resume := make(chan bool), make(chan bool)
	stall := sync.OnceFunc(func() { close(stalled); <-resume })
	s.sys.addWatch = func(events *fsnotify.Watcher, dir string) error {
		if dir == s.path("stall") {
			stall()
		}
		return events.Add(dir)
	}
	s.watch()
	var queue int
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	s.must(err)
	_, err = fmt.Sscan(string(text), &queue)
	s.must(err)

	s.sh("mkdir stall")
	<-stalled
	for i := range queue + 5000 { // fsnotify reads up to 4096 ahead
		s.must(os.Chmod(s.path(fmt.Sprint(i%2)), 0o644)) // the kernel merges equal neighbours
	}
	s.sh("mkdir unseen; mv old new")
	close(resume)
	for !s.next().Rescan {
		continue
	}
	s.expect("echo 1 > unseen/x.h; echo 1 > new/x.h", "unseen/x.h", "new/x.h")
}

func TestTreeSizeLimit(t *testing.T) {
	t.Parallel()
	for _, tooMuch := range []string{"mkdir -p big/1/2/3", "mkdir big; cd big; touch $(seq 21)"} {
		s := newStory(t)
		s.sys.maxTree = size{folders: 4, entries: 20}
		s.watch()
		s.expect("(cd ..; "+tooMuch+"); mv ../big .", "big")
		s.expectMode(false, "not watched")
		if _, err := start(s.options(), s.sys); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), s.root) {
			t.Errorf("%s: %v", tooMuch, err)
		}
	}
}

func TestCheckoutIsOneBatch(t *testing.T) {
	const folders, files = 100, 200
	s := newStory(t)
	var stream strings.Builder
	for _, branch := range []string{"one", "two"} {
		fmt.Fprintf(&stream, "blob\nmark :1\ndata 3\n%s\ncommit refs/heads/%[1]s\ncommitter A <a@example.com> 0 +0000\ndata 0\n", branch)
		for i := range folders * files {
			fmt.Fprintf(&stream, "M 644 :1 d%d/%d.h\n", i/files, i)
		}
	}
	s.must(os.WriteFile(s.base+"/history", []byte(stream.String()), 0o644))
	s.sh("git init -q; git fast-import --quiet < ../history; git checkout -q one")
	s.watch()

	batches := s.collect(func() { s.sh("git checkout -q two") })
	if len(batches) != 1 {
		t.Fatalf("%d batches", len(batches))
	}
	for i := range folders * files {
		if path := s.path(fmt.Sprintf("d%d/%d.h", i/files, i)); !covers(batches[0], path) {
			t.Fatalf("%s was not reported", path)
		}
	}
}

func TestRestlessFileStarvesNothing(t *testing.T) {
	inBothModes(t, func(s *story) {
		s.watch()
		log, err := os.Create(s.path("train.log"))
		s.must(err)
		var writer sync.WaitGroup
		writer.Go(func() {
			for range time.Tick(time.Millisecond) {
				if _, err := log.WriteString("step\n"); err != nil {
					return
				}
			}
		})
		defer writer.Wait()
		defer func() { _ = log.Close() }()
		s.await("train.log")
		for range 3 {
			s.write("a.cu")
			s.await("a.cu")
		}
		s.await("train.log")
	})
}

// covers reports whether a batch holds path or a folder above it.
func covers(batch Batch, path string) bool {
	for ; path != ""; path = path[:strings.LastIndex(path, "/")] {
		if _, found := slices.BinarySearch(batch.Paths, path); found {
			return true
		}
	}
	return batch.Rescan
}
