package cache

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ownPrefix starts the names of temporary files and folders: nothing else there is swept.
const ownPrefix = "kdev-"

func randomName() string { return ownPrefix + rand.Text() }

func (s *Store) openFile(path string, flag int) (f *os.File, err error) {
	err = s.inDir(filepath.Dir(path), func() error {
		f, err = os.OpenFile(path, flag, fileMode)
		return err
	})
	return f, err
}

// writeTemp returns the path of a new file, which the caller must install or remove.
func (s *Store) writeTemp(content io.Reader) (string, error) {
	path := s.path(tempArea, randomName())
	if err := s.inDir(filepath.Dir(path), func() error { return writeAll(path, content) }); err != nil {
		_ = os.Remove(path)
		return "", err
	}
	return path, nil
}

func writeAll(path string, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return cmp.Or(err, f.Close())
}

// install renames temp to path, or removes it.
func (s *Store) install(temp, path string, mode fs.FileMode) error {
	touch(temp)
	if mode != fileMode {
		_ = os.Chmod(temp, mode) // Some file systems have no modes; the hash still catches a write.
	}
	err := s.inDir(filepath.Dir(path), func() error { return os.Rename(temp, path) })
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func (s *Store) writeFile(path string, content io.Reader) error {
	temp, err := s.writeTemp(content)
	if err != nil {
		return err
	}
	return s.install(temp, path, fileMode)
}

// touch marks a use. It sets the time itself, as the kernel's ticks are too coarse to order uses.
func touch(path string) {
	now := time.Now()
	// An access time that lies ahead spares the next read from writing one.
	_ = os.Chtimes(path, now.Add(time.Second), now) // A read-only cache still serves hits.
}

func remove(path string) error {
	if err := os.Remove(path); !absent(err) {
		return err
	}
	return nil
}

// file is a stored file as a listing saw it.
type file struct {
	path string
	size int64
	used time.Time
}

// unchanged reports whether the file was neither used nor replaced since it was listed.
func (f file) unchanged() bool {
	info, err := os.Lstat(f.path)
	return err == nil && info.ModTime().Equal(f.used)
}

// diskSize counts whole blocks, or a cache of small entries would take many times its cap.
func diskSize(size int64) int64 {
	const block = 4096
	return (size + block - 1) / block * block
}

// listFiles returns the files below dir. Those that vanish meanwhile are left out.
func listFiles(dir string) ([]file, error) {
	var files []file
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !d.IsDir() {
			info, err = d.Info()
		}
		if info != nil {
			files = append(files, file{path: path, size: diskSize(info.Size()), used: info.ModTime()})
		}
		if absent(err) {
			return nil
		}
		return err
	})
	return files, err
}

// faultReader remembers its source's error, to tell a failed read from a failed write in a copy.
type faultReader struct {
	source io.Reader
	err    error
}

func (r *faultReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
