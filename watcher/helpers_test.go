package watcher

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const patience = 30 * time.Second

// story is a project in base/root, with room beside it for things outside.
type story struct {
	testing.TB
	*Watcher
	base, root string
	sys        system
	poll       bool
	sentinels  int
}

func newStory(t testing.TB) *story {
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &story{TB: t, base: base, root: base + "/root", sys: realSystem()}
	s.must(os.Mkdir(s.root, 0o755))
	return s
}

// inBothModes tells a story with events and again with polling.
func inBothModes(t *testing.T, tell func(*story)) {
	t.Parallel()
	for name, poll := range map[string]bool{"events": false, "polling": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStory(t)
			s.poll = poll
			tell(s)
		})
	}
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *story) options() Options {
	return Options{Root: s.root, Poll: s.poll, Skip: func(dir string) bool {
		if !strings.HasPrefix(dir, s.root+"/") {
			s.Errorf("Skip was asked about %s", dir)
		}
		return filepath.Base(dir) == ".git" || filepath.Base(dir) == "build"
	}}
}

func (s *story) watch() {
	s.Helper()
	w, err := start(s.options(), s.sys)
	s.must(err)
	s.Watcher = w
	s.Cleanup(func() { s.must(w.Close()) })
	s.drain()
}

func (s *story) path(name string) string { return filepath.Join(s.root, name) }

func (s *story) write(name string) {
	s.Helper()
	s.must(os.WriteFile(s.path(name), []byte("text\n"), 0o644))
}

// sh runs a script in the root, or beside it if the root is gone.
func (s *story) sh(script string) {
	s.Helper()
	cmd := exec.Command("sh", "-ec", "cd root || :\n"+script)
	cmd.Dir = s.base
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_SYSTEM=/dev/null")
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (s *story) next() Batch {
	s.Helper()
	select {
	case batch := <-s.Batches():
		for i, path := range batch.Paths {
			if !filepath.IsAbs(path) || i > 0 && batch.Paths[i-1] >= path {
				s.Fatalf("not absolute, sorted and distinct: %q", batch.Paths)
			}
		}
		return batch
	case <-time.After(patience):
		s.Fatal("no batch came")
		return Batch{}
	}
}

// await reads batches until each name has been reported, and returns them.
func (s *story) await(names ...string) (batches []Batch) {
	s.Helper()
	for len(names) > 0 {
		batch := s.next()
		batches = append(batches, batch)
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(batch.Paths, s.path(name)) })
	}
	return batches
}

// drain returns the batches of all that was done so far, found by writing a
// sentinel after it. Polling finds things in any order, so it takes two.
func (s *story) drain() (batches []Batch) {
	s.Helper()
	for range 2 {
		s.sentinels++
		name := fmt.Sprint("sentinel", s.sentinels)
		s.write(name)
		for _, batch := range s.await(name) {
			if batch = s.withoutSentinels(batch); len(batch.Paths) > 0 || batch.Rescan {
				batches = append(batches, batch)
			}
		}
	}
	return batches
}

// expect runs a script, and waits until it has reported the names.
func (s *story) expect(script string, names ...string) {
	s.Helper()
	s.Log(script)
	s.sh(script)
	s.await(names...)
	s.drain()
}

func (s *story) expectSilence(script string) {
	s.Helper()
	s.sh(script)
	if batches := s.drain(); len(batches) > 0 {
		s.Fatalf("%s: reported %v", script, batches)
	}
}

func (s *story) follow(names ...string) bool {
	for i, name := range names {
		names[i] = s.path(name)
	}
	return s.Follow(names)
}

// awaitCovered is like await, and takes a folder for the names below it.
func (s *story) awaitCovered(names ...string) {
	s.Helper()
	for len(names) > 0 {
		batch := s.next()
		names = slices.DeleteFunc(names, func(name string) bool { return covers(batch, s.path(name)) })
	}
}

// collect returns the batches that act causes. It reads them as they come, so
// that none are merged for want of a reader.
func (s *story) collect(act func()) (batches []Batch) {
	s.Helper()
	done := make(chan bool)
	go func() {
		defer close(done)
		act()
	}()
	for {
		select {
		case batch := <-s.Batches():
			if batch = s.withoutSentinels(batch); len(batch.Paths) > 0 {
				batches = append(batches, batch)
			}
		case <-done:
			return append(batches, s.drain()...)
		}
	}
}

func (s *story) withoutSentinels(batch Batch) Batch {
	batch.Paths = slices.DeleteFunc(batch.Paths, func(path string) bool { return strings.HasPrefix(path, s.path("sentinel")) })
	return batch
}
