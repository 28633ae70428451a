package filesys

import (
	"path/filepath"
	"strings"
)

// Nearest returns the first of dir and the folders above it that is wanted.
func Nearest(dir string, wanted func(dir string) bool) (string, bool) {
	for !wanted(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	return dir, true
}

// Shorten names from root a clean absolute path that is below it. Any other stays as it is.
func Shorten(root, path string) string {
	switch {
	case path == root:
		return "."
	case Within(path, root):
		return strings.TrimPrefix(path[len(root):], "/")
	}
	return path
}
