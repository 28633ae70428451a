package generate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Concerns reports whether a change at an absolute path could outdate the reports.
func (s *Set) Concerns(reports []*Report, path string) bool {
	name := s.name(path)
	return slices.ContainsFunc(reports, func(r *Report) bool {
		return r.entry.Reads(name) || r.entry.Reads(path) || r.entry.Writes(name) || slices.Contains(s.named(r.entry), name) || isFolder(path) ||
			slices.ContainsFunc(s.paths(r), func(file string) bool { return file == path || strings.HasPrefix(file, path+"/") })
	})
}

// paths lists a generator's files, also by their real paths, which are what a watcher reports.
func (s *Set) paths(r *Report) (paths []string) {
	for _, name := range slices.Concat(r.now.Inputs.names(), r.now.Outputs.names()) {
		paths = append(paths, abs(s.Root, name), followed(abs(s.Root, name)))
	}
	return paths
}

// Folders returns the sorted folders to watch: those of the files, and the nearest above each glob.
func (s *Set) Folders(reports []*Report) (folders []string) {
	for _, r := range reports {
		for _, path := range s.paths(r) {
			folders = append(folders, filepath.Dir(path))
		}
		for _, glob := range slices.Concat(r.entry.Inputs.Positive(), r.entry.Outputs.Positive()) {
			base, _ := doublestar.SplitPattern(glob)
			dir := abs(s.Root, base)
			if isFolder(abs(s.Root, glob)) {
				dir = abs(s.Root, glob)
			}
			for !isFolder(dir) && dir != "/" {
				dir = filepath.Dir(dir)
			}
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// followed resolves the links in a path that exists.
func followed(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
