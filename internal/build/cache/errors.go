package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// ErrNotFound means that an entry or blob is not in the cache.
var ErrNotFound = errors.New("not in the cache")

// NewerFormatError refuses a folder or export that a newer kdev wrote.
type NewerFormatError struct {
	Path             string // The cache folder; empty for an export.
	Found, Supported int
}

func (e *NewerFormatError) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("the export has format %d and this kdev reads format %d: upgrade kdev", e.Found, e.Supported)
	}
	return fmt.Sprintf("the cache in %s has format %d and this kdev reads format %d: upgrade kdev, or set KDEV_CACHE_DIR to another folder",
		e.Path, e.Found, e.Supported)
}

// Damage is what is wrong with a stored file.
type Damage string

// The causes of a DamagedError.
const (
	Truncated  Damage = "truncated"
	Altered    Damage = "altered"
	Unreadable Damage = "unreadable"
	Unfinished Damage = "unfinished" // An entry that lacks one of its blobs.
	Outside    Damage = "outside the cache"
)

// DamagedError is a miss with a cause.
type DamagedError struct {
	Path  string `json:"path"`
	Cause Damage `json:"cause"`
}

func (e *DamagedError) Error() string { return fmt.Sprintf("cache file %s is %s", e.Path, e.Cause) }

// WriteError means that the cache folder refused a write. Its text names no file, so that every
// failure with one cause reads the same and can be shown once.
type WriteError struct {
	Dir string
	Err error
}

func (e *WriteError) Unwrap() error { return e.Err }

func (e *WriteError) Error() string {
	errno, ok := errors.AsType[syscall.Errno](e.Err)
	problem, remedy := fmt.Sprintf("of an error (%v)", e.Err), "mend the folder"
	switch {
	case errno == syscall.ENOSPC:
		problem, remedy = "the disk is full", "free some space (`kdev cache clear` empties the cache)"
	case errno == syscall.EDQUOT:
		problem, remedy = "your disk quota is used up", "free some space (`kdev cache clear` empties the cache)"
	case errno == syscall.EFBIG:
		problem, remedy = "a file is larger than the system allows", "raise `ulimit -f`"
	case errno == syscall.EROFS, errors.Is(e.Err, fs.ErrPermission):
		problem, remedy = "it is read-only", "make it writable"
	case errno == syscall.ENOLCK, errno == syscall.ENOSYS, errno == syscall.ENOTSUP:
		problem, remedy = "its file system has no file locks", "mount it with locks enabled"
	case ok:
		problem = fmt.Sprintf("of an error (%v)", errno)
	}
	return fmt.Sprintf("cannot write to the cache in %s because %s: %s, or set KDEV_CACHE_DIR to another folder", e.Dir, problem, remedy)
}

func (s *Store) writeError(err error) error {
	if _, newer := errors.AsType[*NewerFormatError](err); newer || err == nil {
		return err
	}
	return &WriteError{Dir: s.dir, Err: err}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func readError(path string, err error) error {
	if absent(err) {
		return ErrNotFound
	}
	if errors.Is(err, filesys.ErrNotPlain) {
		return &DamagedError{Path: path, Cause: Altered}
	}
	return &DamagedError{Path: path, Cause: Unreadable}
}
