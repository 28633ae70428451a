// Package statefile keeps one value in a small JSON file, beside the number of its format.
//
// A file that is missing or damaged holds the zero value. One that a newer kdev wrote is neither believed nor replaced.
package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// File is where a T is kept. T must be a struct with no field called format or version.
type File[T any] struct {
	Path   string
	Format int
	// Durable makes a write outlast a power cut, at the cost of waiting for the disk.
	Durable bool
}

// NewerError refuses a file that a newer kdev wrote.
type NewerError struct {
	Path             string
	Found, Supported int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format %d, and this kdev reads up to %d; upgrade kdev", e.Path, e.Found, e.Supported)
}

// IsNewer reports whether err is a *NewerError.
func IsNewer(err error) bool {
	_, newer := errors.AsType[*NewerError](err)
	return newer
}

// read returns the file's text, and whether that is of this format.
func (f File[T]) read() (data []byte, current bool, err error) {
	data, _, err = filesys.Read(f.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, false, nil
	}
	var header struct{ Format, Version int } // Some stored files have the number under the second name.
	_ = json.Unmarshal(data, &header)        // A damaged file has no format.
	found := max(header.Format, header.Version)
	if found > f.Format {
		err = &NewerError{f.Path, found, f.Format}
	}
	return data, found == f.Format, err
}

// Load returns the stored value. Its error, which comes with the zero value, is a *NewerError or says why a file that is there cannot be read.
func (f File[T]) Load() (T, error) {
	var value, zero T
	data, current, err := f.read()
	if !current || json.Unmarshal(data, &value) != nil {
		return zero, err
	}
	return value, nil
}

// Save replaces the file in one step, unless it already holds value. Only this user may read it, or the folders made for it.
func (f File[T]) Save(value T) error {
	old, _, err := f.read()
	if IsNewer(err) {
		return err
	}
	object, err := json.Marshal(value)
	if err != nil {
		return err
	}
	data := fmt.Appendf(nil, `{"format":%d`, f.Format)
	if string(object) != "{}" {
		data = append(data, ',')
	}
	data = append(data, object[1:]...)
	switch {
	case bytes.Equal(data, old):
		return nil
	case !f.Durable:
		return filesys.ReplacePrivate(f.Path, data)
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(f.Path, data, 0o600)
}
