package filesys

import (
	"cmp"
	"os"
)

// CheckRoom fails if the disk of a folder is full. It writes a little, as no other call knows of quotas.
func CheckRoom(dir string) error {
	file, err := os.CreateTemp(dir, "room")
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, 64<<10))
	return cmp.Or(err, file.Close(), os.Remove(file.Name()))
}

// MayBeCut reports whether a file of this size ends just where a block does. A disk that was full for a moment
// leaves it so, and compilers do not report that.
func MayBeCut(size int64) bool { return size%4096 == 0 }
