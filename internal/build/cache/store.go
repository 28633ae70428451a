// Package cache stores entries and the blobs that they keep alive, in a folder that any number of
// processes use at once. It knows no compiler.
//
// Files appear by rename and are checked when read, so nothing is synced and a crash needs no
// clean-up: the worst that a fault can cause is a miss.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Format is the version of the folder's layout and of exports.
const Format = 1

const (
	markerName = "kdev-format"

	// GPU hosts are shared, and artifacts give away their source.
	dirMode  = 0o700
	fileMode = 0o600
	blobMode = 0o400
)

// area is a file or folder of the store that belongs to one format.
type area string

const (
	entriesArea  area = "entries"
	blobsArea    area = "blobs"
	claimsArea   area = "claims"
	holdsArea    area = "holds"
	locksArea    area = "locks"
	scratchArea  area = "scratch"
	tempArea     area = "tmp"
	stateArea    area = "state"
	countersArea area = "counters"
	usageArea    area = "usage"
)

// Store is a cache folder. It holds no descriptor, and is safe for concurrent use.
type Store struct {
	dir   string
	outer *Store // see OpenInner
}

// DefaultDir is KDEV_CACHE_DIR, or else "kdev" in the user's cache folder.
func DefaultDir(getenv func(string) string) (string, error) {
	if dir := getenv("KDEV_CACHE_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the cache (%w): set KDEV_CACHE_DIR", err)
	}
	return filepath.Join(dir, "kdev"), nil
}

// Open returns the store in dir. A folder that cannot be written still opens: its writes fail
// until it is mended. A folder of a newer format gives a *NewerFormatError.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir}
	if newer, ok := errors.AsType[*NewerFormatError](s.prepare()); ok {
		return nil, newer
	}
	return s, nil
}

// Dir is the absolute path of the cache folder.
func (s *Store) Dir() string { return s.dir }

// StateDir is a folder for durable state, which Clear and Export never touch, nor GC but for inner
// stores. It is created if it can be. A name that is not a relative path is confined to the state folder.
func (s *Store) StateDir(name string) string {
	dir := filepath.Join(s.path(stateArea), filepath.Clean("/"+name))
	if _, err := os.Stat(dir); err != nil {
		_ = s.makeDir(dir) // The caller's own write reports the fault.
	}
	return dir
}

// path joins names that are already clean.
func (s *Store) path(a area, names ...string) string {
	return strings.Join(append([]string{strings.TrimSuffix(s.dir, "/"), "v" + strconv.Itoa(Format), string(a)}, names...), "/")
}

// checkFormat reports whether the marker names this format. A damaged one counts as absent.
func (s *Store) checkFormat() (marked bool, err error) {
	text, _, _ := filesys.Read(filepath.Join(s.dir, markerName))
	version, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if version > Format {
		return false, &NewerFormatError{Path: s.dir, Found: version, Supported: Format}
	}
	return version == Format, nil
}

// prepare makes the folder and its marker.
func (s *Store) prepare() error {
	if marked, err := s.checkFormat(); marked || err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, dirMode); err != nil {
		return err
	}
	// Racing writers write the same bytes, and a torn marker is written again.
	return os.WriteFile(filepath.Join(s.dir, markerName), []byte(strconv.Itoa(Format)+"\n"), fileMode)
}

func (s *Store) makeDir(dir string) error {
	if err := s.prepare(); err != nil {
		return err
	}
	return os.MkdirAll(dir, dirMode)
}

// inDir runs create, making dir only if it proves to be missing. So folders cost nothing on the
// usual path, and come back after the cache is deleted under a running process.
func (s *Store) inDir(dir string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeDir(dir); err != nil {
		return err
	}
	return create()
}
