package proc

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// LookPath finds a program as execvp would from the folder dir with pathList as
// PATH. absent holds the candidates tried before it, any of which would win if
// it became a program. found is "" if there is none. Links are not resolved.
func LookPath(name, dir, pathList string) (found string, absent []string) {
	if name == "" {
		return "", nil
	}
	folders := []string{""}
	if !strings.Contains(name, "/") {
		folders = strings.Split(pathList, ":")
	}
	for _, folder := range folders {
		candidate := resolve(resolve(dir, folder), name)
		if isProgram(candidate) {
			return candidate, absent
		}
		absent = append(absent, candidate)
	}
	return "", absent
}

// resolve gives path as seen from dir. It drops a ".." only where that names
// the same place, which after a link it may not.
func resolve(dir, path string) string {
	if !filepath.IsAbs(path) && dir != "" {
		path = dir + "/" + path
	}
	clean := filepath.Clean(path)
	if !strings.Contains(path, "..") {
		return clean
	}
	written, err := os.Stat(path)
	if err != nil {
		return clean
	}
	if cleaned, err := os.Stat(clean); err == nil && os.SameFile(written, cleaned) {
		return clean
	}
	return path
}

func isProgram(path string) bool { return unix.Access(path, unix.X_OK) == nil && filesys.IsFile(path) }
