package filesys

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Changed returns when a file last changed, or was put in its place, or a link at its path was. Unlike the time of
// modification, no copy, archive or rename can set that back. It is zero for a file that is not there.
func Changed(path string) time.Time {
	var link, target unix.Stat_t
	if unix.Lstat(path, &link) != nil || unix.Stat(path, &target) != nil {
		return time.Time{}
	}
	return time.Unix(0, max(link.Ctim.Nano(), target.Ctim.Nano()))
}

// Placed is Changed that also counts when a folder above the file was moved there. That shows for as long as
// no name is added to that folder: adding one sets both of its times, and moving it only the one.
func Placed(path string) time.Time {
	last := Changed(path)
	for dir := filepath.Dir(path); dir != path && !last.IsZero(); dir, path = filepath.Dir(dir), dir {
		var st unix.Stat_t
		if unix.Lstat(dir, &st) == nil && st.Ctim != st.Mtim && st.Ctim.Nano() > last.UnixNano() {
			last = time.Unix(0, st.Ctim.Nano())
		}
	}
	return last
}
