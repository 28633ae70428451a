package ptrace

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Overlay redirects writes below some folders to copies, so that the folders stay as they were.
// A process that reads a path which was written gets the copy. Listing a folder shows the original.
// Any number of process trees may share one.
type Overlay struct {
	protected []string // real paths, as the rest are
	except    string
	dir       string

	mu      sync.Mutex
	written []string
}

// NewOverlay protects folders, except for one that may lie below them. dir gets each copy, at the original's real path below it.
func NewOverlay(except, dir string, protected ...string) *Overlay {
	o := &Overlay{except: filesys.Real(except), dir: filesys.Real(dir)}
	for _, folder := range protected {
		o.protected = append(o.protected, filesys.Real(folder))
	}
	return o
}

// Resolve returns the path that a process under the overlay reaches by a name.
func (o *Overlay) Resolve(path string) string { return cmp.Or(o.redirect(path, false, true), path) }

// IsVirtual reports whether a path belongs to the kernel and not to a disk.
func IsVirtual(path string) bool {
	return filesys.Within(path, "/proc") || filesys.Within(path, "/sys") || filesys.Within(path, "/dev") && !filesys.Within(path, "/dev/shm")
}

// redirect returns the copy to use in place of path, or "". follow says that a link at its end is followed.
func (o *Overlay) redirect(path string, writes, follow bool) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !writes && len(o.written) == 0 || IsVirtual(path) || filesys.Within(path, o.except) && !strings.Contains(path, "/..") {
		return ""
	}
	path = realPath(path, follow)
	holds := func(dir string) bool { return filesys.Within(path, dir) }
	switch {
	case slices.ContainsFunc(o.written, holds):
	case !writes || holds(o.except) || IsVirtual(path) || !slices.ContainsFunc(o.protected, holds):
		return ""
	default:
		info, err := os.Lstat(path)
		if _, errParent := os.Stat(filepath.Dir(path)); errParent != nil || err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
			return "" // The call fails by itself, or stores nothing.
		}
		copyUp(path, o.dir+path)
		if err != nil || !info.IsDir() { // The files of a folder stay where they are.
			o.written = append(o.written, path)
		}
	}
	return o.dir + path
}

// maxLinks is the kernel's own limit.
const maxLinks = 40

// realPath is filesys.Real, except at the path's end: a link there is followed only if asked, and then even if it dangles.
func realPath(path string, follow bool) string {
	for range maxLinks {
		dir, name := filepath.Split(path)
		path = filepath.Join(filesys.Real(dir), name)
		target, err := os.Readlink(path)
		if !follow || err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + "/" + target
		}
		path = target
	}
	return path
}

// copyUp gives the copy what the original holds, unless there is a copy already. If that fails,
// so does the redirected call.
func copyUp(original, copy string) {
	_ = os.MkdirAll(filepath.Dir(copy), 0o700)
	info, err := os.Lstat(original)
	switch {
	case err != nil:
	case info.IsDir():
		_ = os.Mkdir(copy, 0o700)
	case !info.Mode().IsRegular():
		target, _ := os.Readlink(original)
		_ = os.Symlink(target, copy)
	default:
		from, err := os.Open(original)
		if err != nil {
			return
		}
		defer func() { _ = from.Close() }()
		if to, err := os.OpenFile(copy, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()); err == nil {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		}
	}
}
