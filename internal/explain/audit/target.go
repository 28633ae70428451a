package audit

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// target is a file under audit.
type target struct {
	path string // real
	file string // where to read it, which for a process is below /proc
	// named says that the user gave this very file, so it gets a finding whatever it holds.
	named   bool
	loaders []*kernelHistory // the kernels whose loads or publish name it
	makers  []*kernelHistory // those whose own command writes it
	// found says that it is a program in the project or a build folder, which nobody named.
	found  bool
	cache  *jit.Cache
	holder *holder
	ninja  *ninjaBuild

	content
}

// content is what reading a file gave.
type content struct {
	size     int64
	modified time.Time
	changed  time.Time       // which no copy or archive can set back
	code     *gpubin.Binary  // nil with a fault
	symbols  map[string]bool // of the code's functions
	fault    error
}

// add makes a file a target, once however many links lead to it.
func (a *auditor) add(path string) *target {
	real := filesys.Real(path)
	if a.byPath[real] == nil {
		a.byPath[real] = a.describe(real)
		a.targets = append(a.targets, a.byPath[real])
	}
	return a.byPath[real]
}

func (a *auditor) describe(real string) *target {
	t := &target{path: real, file: real, loaders: a.loaders[real], makers: a.makers[real]}
	if i := slices.IndexFunc(a.caches, func(c *jit.Cache) bool { return workspace.MatchesAny(c.Globs, real) }); i >= 0 {
		if t.cache = a.caches[i]; t.cache.Ninja {
			t.ninja = readNinja(filepath.Dir(real), a.w.Root)
		}
	}
	return t
}

// findLoaders maps each file that a kernel's loads or publish names to those kernels.
func (a *auditor) findLoaders() map[string][]*kernelHistory {
	loaders, matches := map[string][]*kernelHistory{}, map[string][]string{}
	for _, k := range a.kernels {
		var paths []string
		for _, glob := range k.Loads {
			if _, done := matches[glob]; !done {
				matches[glob] = record.Expand(glob)
			}
			paths = append(paths, matches[glob]...)
		}
		k.loadsFound = paths
		if k.Publish != "" {
			paths = append(slices.Clip(paths), k.Publish)
		}
		for _, path := range paths {
			if real := filesys.Real(path); !slices.Contains(loaders[real], k) {
				loaders[real] = append(loaders[real], k)
			}
		}
	}
	return loaders
}

func (a *auditor) addPath(path string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		a.add(path).named = true
		return
	}
	_ = filepath.WalkDir(filesys.Real(path), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			a.notes = append(a.notes, a.w.Explain(err))
		case path == filesys.Real(a.w.Store.Dir()) || entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case filesys.IsFile(path):
			a.add(path)
		}
		return nil
	})
}

func (a *auditor) addLoads() {
	for _, k := range a.kernels {
		for _, path := range k.loadsFound {
			a.add(path)
		}
	}
}

func (a *auditor) addCaches() {
	for _, c := range a.caches {
		for _, glob := range c.Globs {
			for _, path := range record.Expand(glob) {
				a.add(path)
			}
		}
	}
	// A build that reads nothing of this project is another's, whatever its functions are called.
	a.targets = slices.DeleteFunc(a.targets, func(t *target) bool { return t.ninja != nil && len(t.ninja.inputs) == 0 && len(t.loaders) == 0 })
}

// read reads the targets, but for those that known has as they are now.
func (a *auditor) read(known map[string]content) {
	var group errgroup.Group
	group.SetLimit(a.w.Slots())
	for _, t := range a.targets {
		group.Go(func() error {
			t.content = statusOf(t.file)
			if old, ok := known[t.path]; ok && old.same(t.content) {
				t.content = old
			} else if t.fault == nil {
				t.readCode(a.w.History)
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (t *target) readCode(h *history.History) {
	// The build's outputs are read again after every save, and most have not changed.
	if t.isBuildOutput() && time.Since(t.changed) > 0 {
		t.code, t.fault = h.CodeOfFile(t.file, fmt.Sprint(t.size, t.changed.UnixNano()))
	} else {
		t.code, t.fault = gpubin.ReadFile(t.file)
	}
	if t.fault == nil {
		t.symbols = map[string]bool{}
		for _, f := range t.code.Functions {
			t.symbols[f.Symbol] = true
		}
	}
}

func statusOf(path string) content {
	info, err := os.Stat(path)
	if err != nil {
		return content{fault: err}
	}
	return content{size: info.Size(), modified: info.ModTime(), changed: record.LastChange(path)}
}

func (c content) same(other content) bool {
	return c.size == other.size && c.modified.Equal(other.modified) && c.changed.Equal(other.changed)
}
