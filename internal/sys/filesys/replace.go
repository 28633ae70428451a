package filesys

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// Replace renames a new file into place, so that no reader sees half of it, and a process that has the
// old one open keeps it. The umask applies to mode. It does not sync, so it is for what can be made again;
// what must outlast a power cut goes through renameio.
func Replace(path string, content io.Reader, mode fs.FileMode) error {
	dir, _ := filepath.Split(path)
	f, err := os.OpenFile(dir+".kdev-"+strconv.FormatUint(rand.Uint64(), 36), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Close()); err == nil {
		err = rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// ReplacePrivate is Replace for a file that only this user may read. It makes the folders above it.
func ReplacePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, bytes.NewReader(data), 0o600)
}
