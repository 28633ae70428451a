package project

import (
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// FindRoot returns the real path of the project that dir is in: the nearest folder with a kdev.toml, else the
// nearest for which serving is true, else git's top level. Failing all those it is dir, and marked is false. serving may be nil.
func FindRoot(dir string, serving func(dir string) bool) (root string, marked bool) {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = filesys.Real(abs)
	}
	holds := func(name string) func(string) bool {
		return func(dir string) bool { return filesys.Exists(filepath.Join(dir, name)) }
	}
	for _, isRoot := range []func(string) bool{holds(config.FileName), serving, holds(".git")} {
		if isRoot == nil {
			continue
		}
		if root, ok := filesys.Nearest(dir, isRoot); ok {
			return root, true
		}
	}
	return dir, false
}

// linkTarget is filesys.Real that also follows a last link whose target does not exist yet.
func linkTarget(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		path = filesys.Real(path)
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Dir(path) + "/" + next
		}
		path = next
	}
	return path
}

// realFolders remembers the real paths of folders. It is for one goroutine.
type realFolders map[string]string

// file resolves the links in the folders above a file. A linked file keeps its own name.
func (known realFolders) file(path string) string {
	dir, base := filepath.Split(path)
	if _, ok := known[dir]; !ok {
		known[dir] = filesys.Real(dir)
	}
	return filepath.Join(known[dir], base)
}
