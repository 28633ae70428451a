// Package filesys holds the questions about paths that every package has, and the one way to replace a file.
package filesys

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies below it. It compares the text, and follows no link.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Real resolves the links in as much of a path as exists, and cleans the rest.
func Real(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	// A ".." may lead out of a linked folder, so the folder is resolved before anything is cleaned.
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	if dir == "" {
		return filepath.Clean(path)
	}
	return filepath.Join(Real(dir), name)
}

// Abs returns a clean path for a name that is absolute, or starts from dir.
func Abs(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Stem is a path's last element without its extension.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsFile reports whether path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
