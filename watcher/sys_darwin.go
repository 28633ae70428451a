package watcher

import (
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// kqueue holds a descriptor for each entry of a watched folder, which for
	// the home folder would make the system ask for access to Documents.
	watchOpensEntries   = true
	watchLimitRemedy    = "raise it with `ulimit -n`"
	instanceLimitRemedy = "raise `ulimit -n`"
)

func remoteFileSystem(dir string) string {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return ""
	}
	if name := unix.ByteSliceToString(st.Fstypename[:]); st.Flags&unix.MNT_LOCAL == 0 || strings.Contains(name, "fuse") {
		return name
	}
	return ""
}
