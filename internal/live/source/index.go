// Package source answers, from the text of a project alone, what a swap or a replay has to know
// beyond the machine code: which files a running text came from, what a function's parameters are,
// and whether host code shares something that an edit changed. It matches brackets and does not
// parse C++. Where that leaves a doubt, it errs toward "changed".
package source

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Tree is the text of some files, by absolute path.
type Tree map[string][]byte

// Paths lists the files in order.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Limits on what an Index reads, so that running in a home folder costs little.
const (
	maxFileSize  = 4 << 20
	MaxIndexSize = 256 << 20
	maxVersions  = 8
)

// Date is when a file was written, and when it was put in its place. The two differ for a backup that is moved
// back, and for a tree that is copied with its times.
type Date struct{ Written, Placed time.Time }

// On is the date of what happened at one moment.
func On(moment time.Time) Date { return Date{moment, moment} }

// DateOf is zero for a file that is not there.
func DateOf(path string) Date {
	info, err := os.Stat(path)
	if err != nil {
		return Date{}
	}
	return Date{info.ModTime(), filesys.Placed(path)}
}

func (d Date) after(other Date) bool {
	return d.Written.After(other.Written) || d.Placed.After(other.Placed)
}

type version struct {
	text  []byte // nil once the file is gone
	since Date
	// changed tells cheaply whether the file is still this one.
	changed time.Time
}

// Index holds a project's source files, and the versions of them that it has seen. It is safe for concurrent use.
type Index struct {
	root string
	skip func(dir string) bool

	mu         sync.Mutex
	files      map[string][]version // oldest first
	mentions   map[string][]string
	generation int
	partial    bool
}

// NewIndex reads the sources below root, outside the folders that skip names.
func NewIndex(root string, skip func(dir string) bool) *Index {
	x := &Index{root: root, skip: skip, files: map[string][]version{}}
	x.Refresh()
	return x
}

// Refresh reads what has changed, and reports whether anything has.
func (x *Index) Refresh() (changed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.partial = false
	seen, entries, size := map[string]bool{}, 0, int64(0)
	_ = filepath.WalkDir(x.root, func(path string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case entries > walk.MaxEntries || size > MaxIndexSize:
			x.partial = true
			return fs.SkipAll
		case err != nil:
		case entry.IsDir() && path != x.root && x.skip(path):
			return fs.SkipDir
		case !entry.IsDir() && lang.IsProgram(path):
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxFileSize {
				seen[path], size = true, size+info.Size()
				changed = x.update(path, info) || changed
			}
		}
		return nil
	})
	for path, versions := range x.files {
		if !seen[path] && versions[len(versions)-1].text != nil {
			x.files[path], changed = append(versions, version{since: On(time.Now())}), true
		}
	}
	if changed {
		x.mentions = nil
		x.generation++
	}
	return changed
}

func (x *Index) update(path string, info fs.FileInfo) bool {
	versions, changed := x.files[path], filesys.Changed(path)
	if n := len(versions); n > 0 && versions[n-1].changed.Equal(changed) && int64(len(versions[n-1].text)) == info.Size() {
		return false
	}
	text, since, ok := readDated(path)
	if !ok {
		return false
	}
	if len(versions) == maxVersions { // The first is the one that a program most likely started with.
		versions = slices.Delete(versions, 1, 2)
	}
	x.files[path] = append(versions, version{text, since, changed})
	return true
}

// readDated takes the time after the text, so that the text is never newer than the time says.
func readDated(path string) (text []byte, since Date, ok bool) {
	if !filesys.IsFile(path) {
		return nil, since, false
	}
	text, err := os.ReadFile(path)
	since = DateOf(path)
	return text, since, err == nil && !since.Placed.IsZero()
}

// Now returns every file as it was at the last Refresh.
func (x *Index) Now() Tree {
	x.mu.Lock()
	defer x.mu.Unlock()
	tree := Tree{}
	for path, versions := range x.files {
		if text := versions[len(versions)-1].text; text != nil {
			tree[path] = text
		}
	}
	return tree
}

// At returns the text that a file had at a time, if that is known. The file need not be in the index.
func (x *Index) At(path string, when Date) ([]byte, bool) {
	if text, since, ok := readDated(path); ok && !since.after(when) {
		return text, true
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, v := range slices.Backward(x.files[path]) {
		if !v.since.after(when) {
			return v.text, v.text != nil
		}
	}
	return nil, false
}

// Then returns the files whose text at a time is known, among those seen.
func (x *Index) Then(when Date) Tree {
	x.mu.Lock()
	defer x.mu.Unlock()
	tree := Tree{}
	for path, versions := range x.files {
		for _, v := range versions {
			if !v.since.after(when) && v.text != nil {
				tree[path] = v.text
			}
		}
	}
	return tree
}

// Mentioning lists, in order, the files that have or had a name as a word.
func (x *Index) Mentioning(name string) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	paths, known := x.mentions[name]
	if known {
		return paths
	}
	for path, versions := range x.files {
		if slices.ContainsFunc(versions, func(v version) bool { return cpp.HasWord(v.text, name) }) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	if x.mentions == nil {
		x.mentions = map[string][]string{}
	}
	x.mentions[name] = paths
	return paths
}

// Partial reports whether the last Refresh stopped at a limit, so that any file may be missing.
func (x *Index) Partial() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.partial
}

// Generation counts the refreshes that found a change.
func (x *Index) Generation() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.generation
}
