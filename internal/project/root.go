package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// FindRoot returns the real path of the project that dir is in: the nearest folder with a kdev.toml,
// else the nearest for which serving is true, else git's top level, else dir. serving may be nil.
func FindRoot(dir string, serving func(dir string) bool) string {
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
		if root, ok := nearest(dir, isRoot); ok {
			return root
		}
	}
	return dir
}

// nearest returns the first of dir and the folders above it that is wanted.
func nearest(dir string, wanted func(dir string) bool) (string, bool) {
	for !wanted(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	return dir, true
}

// fromRoot shortens a clean absolute path that is below root.
func fromRoot(root, path string) string {
	switch {
	case path == root:
		return "."
	case filesys.Within(path, root):
		return strings.TrimPrefix(path[len(root):], "/")
	}
	return path
}

// linkTarget is realPath that also follows a last link whose target does not exist yet.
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
