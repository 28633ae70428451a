package filesys

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// rename is os.Rename for a plain file. ext4 writes a file to the disk when it is renamed over
// another, which a hit would wait for; a swap is as atomic, and is spared that.
func rename(from, to string) error {
	swap := func() error { return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE) }
	if swap() != nil {
		return os.Rename(from, to) // There is no old file, or the file system cannot swap.
	}
	err := unix.Unlink(from)
	if errors.Is(err, unix.EISDIR) { // A rename would have refused to replace it.
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.Join(err, swap())}
	}
	return err
}
