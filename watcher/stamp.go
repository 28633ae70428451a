package watcher

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

type fileID struct{ device, inode uint64 }

// stamp is what tells one state of a name from another. It is zero for an
// absent name. A folder's stamp leaves out what changes with its contents.
type stamp struct {
	id                 fileID
	mode, user, group  uint32
	size, mtime, ctime int64
}

func stampOf(path string) stamp {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}
	}
	//nolint:unconvert // the widths differ between systems
	s := stamp{id: fileID{uint64(st.Dev), st.Ino}, mode: uint32(st.Mode), user: st.Uid, group: st.Gid}
	if !s.isDir() {
		s.size, s.mtime, s.ctime = st.Size, st.Mtim.Nano(), st.Ctim.Nano()
	}
	return s
}

func (s stamp) isDir() bool { return s.mode&unix.S_IFMT == unix.S_IFDIR }

func exists(path string) bool { return stampOf(path) != stamp{} }

// File times advance with the kernel's tick, or on some file systems by one or
// two whole seconds.
const (
	fineTick   = 10 * time.Millisecond
	coarseTick = 2 * time.Second
)

// tooRecent reports whether another write could still leave s as it is.
func (s stamp) tooRecent(now time.Time) bool {
	tick := fineTick
	if s.ctime%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return now.Sub(time.Unix(0, s.ctime)).Abs() <= tick
}

// readDir returns up to limit entries of a folder, and none if it cannot be read.
func readDir(path string, limit int) []fs.DirEntry {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()
	entries, _ := dir.ReadDir(max(limit, 1))
	return entries
}
