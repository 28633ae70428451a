package generate

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Files is what a watcher needs to know of some reports. The zero value has none.
type Files struct {
	// Folders are those of the files, and the nearest above each glob, sorted.
	Folders []string

	set *Set
	// inputs and outputs hold absolute paths, also the real ones, which are what a watcher reports.
	inputs, outputs map[string]bool
}

// Files lists the files that some reports rest on.
func (s *Set) Files(reports []*Report) Files {
	f := Files{set: s, inputs: map[string]bool{}, outputs: map[string]bool{}}
	add := func(to map[string]bool, files sums) {
		for name := range files {
			for _, path := range []string{filesys.Abs(s.Root, name), filesys.Real(filesys.Abs(s.Root, name))} {
				to[path], f.Folders = true, append(f.Folders, filepath.Dir(path))
			}
		}
	}
	for _, r := range reports {
		add(f.inputs, r.now.Inputs)
		add(f.outputs, r.now.Outputs)
		for _, glob := range slices.Concat(r.entry.Inputs.Positive(), r.entry.Outputs.Positive()) {
			dir := s.base(glob)
			for !filesys.IsFolder(dir) && dir != "/" {
				dir = filepath.Dir(dir)
			}
			f.Folders = append(f.Folders, dir)
		}
	}
	f.Folders = lists.Distinct(f.Folders)
	return f
}

// Inputs lists the paths that the generators read.
func (f Files) Inputs() []string { return slices.Sorted(maps.Keys(f.inputs)) }

// base returns the folder that holds all the matches of a glob.
func (s *Set) base(glob string) string {
	if !filesys.IsFolder(filesys.Abs(s.Root, glob)) {
		glob, _ = doublestar.SplitPattern(glob)
	}
	return filesys.Abs(s.Root, glob)
}

// IsSource reports whether an absolute path is an input that no generator writes.
func (f Files) IsSource(path string) bool { return f.inputs[path] && !f.outputs[path] }

// Concern reports whether a change at an absolute path could outdate the reports.
func (f Files) Concern(path string) bool {
	if f.set == nil {
		return false
	}
	name := f.set.name(path)
	for _, g := range f.set.entries() {
		if g.Reads(name) || g.Reads(path) || g.Writes(name) || slices.Contains(f.set.named(g), name) || filesys.IsFolder(path) {
			return true
		}
	}
	return f.inputs[path] || f.outputs[path] || slices.ContainsFunc(f.Folders, func(dir string) bool { return filesys.Within(dir, path) })
}
