package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/project/config"
)

// FindRoot returns the real path of the project that dir is in: the nearest folder with a kdev.toml,
// else the nearest for which serving is true, else git's top level, else dir. serving may be nil.
func FindRoot(dir string, serving func(dir string) bool) string {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = realPath(abs)
	}
	holds := func(name string) func(string) bool {
		return func(dir string) bool { return exists(filepath.Join(dir, name)) }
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// realPath resolves the links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// within reports whether path is dir or below it. Both are clean.
func within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// fromRoot shortens a clean absolute path that is below root.
func fromRoot(root, path string) string {
	switch {
	case path == root:
		return "."
	case within(path, root):
		return strings.TrimPrefix(path[len(root):], "/")
	}
	return path
}

// linkTarget is realPath that also follows a last link whose target does not exist yet.
func linkTarget(path string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		path = realPath(path)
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
