package triton

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// ModulePath returns the part of a file's path that its name as a module stands for, such as "pkg/ops.py".
func ModulePath(path string) string {
	base := filepath.Dir(path)
	for base != "/" && filesys.IsFile(base+"/__init__.py") {
		base = filepath.Dir(base)
	}
	return strings.TrimPrefix(path[len(base):], "/")
}

// TopModule names the top-level module or package that a file belongs to.
func TopModule(path string) string {
	top, _, _ := strings.Cut(ModulePath(path), "/")
	return strings.TrimSuffix(top, ".py")
}

// CopyOf returns the file that Python takes in place of path if it finds their top-level module at origin. It is "" if there is none.
func CopyOf(path, origin string) string {
	if origin == "" {
		return ""
	}
	other := strings.TrimSuffix(origin, ModulePath(origin)) + ModulePath(path)
	if !filesys.IsFile(other) || filesys.Real(other) == path {
		return ""
	}
	return other
}

// Entries lists the binaries of a function in one of Triton's caches. Inductor numbers the functions that it copies.
func Entries(cache, symbol string) []string {
	var all []string
	for _, name := range []string{".cubin", ".hsaco", "_[0-9]*.cubin", "_[0-9]*.hsaco"} {
		found, _ := filepath.Glob(filesys.QuoteGlob(cache) + "/*/" + filesys.QuoteGlob(symbol) + name) // The pattern is sound.
		all = append(all, found...)
	}
	return all
}

// IsProgramProcess reports whether the process with a folder in /proc has Triton loaded, and is no worker of kdev's.
func IsProgramProcess(dir string) bool {
	maps, _ := os.ReadFile(dir + "/maps") // One that cannot be read counts as having nothing.
	command, _ := os.ReadFile(dir + "/cmdline")
	return bytes.Contains(maps, []byte("/libtriton")) && !bytes.Contains(command, []byte(pythonPackage))
}
