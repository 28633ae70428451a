package filesys

import (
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
