package cache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Blob names a read-only file by its content.
type Blob struct {
	Sum  digest.Sum `json:"sum"`
	Size int64      `json:"size"`
	Ext  string     `json:"ext,omitempty"` // Ends the file's name, since users get its path: ".cubin".
}

const (
	sumDigits = 2 * len(digest.Sum{})
	// maxExt keeps a blob's name within the 255 bytes that file systems allow.
	maxExt = 128
)

// ValidExt reports whether ext can end a blob's name: it is empty, or a dot and part of one file name.
func ValidExt(ext string) bool {
	return ext == "" || ext[0] == '.' && len(ext) <= maxExt && utf8.ValidString(ext) &&
		!strings.ContainsAny(ext, `/\`) && !strings.ContainsFunc(ext, unicode.IsControl)
}

func checkExt(ext string) error {
	if !ValidExt(ext) {
		return fmt.Errorf("%q is not a file name extension", ext)
	}
	return nil
}

func (b Blob) name() string { return b.Sum.String() + b.Ext }

// parseBlobName is the inverse of name. The result has no size.
func parseBlobName(name string) (b Blob, ok bool) {
	if len(name) < sumDigits || b.Sum.UnmarshalText([]byte(name[:sumDigits])) != nil {
		return Blob{}, false
	}
	b.Ext = name[sumDigits:]
	return b, ValidExt(b.Ext) && b.name() == name
}

// Path is where the blob is, if it is stored. It is empty if Ext would lead out of the cache.
func (s *Store) Path(b Blob) string {
	if !ValidExt(b.Ext) {
		return ""
	}
	name := b.name()
	return s.path(blobsArea, name[:2], name)
}

// BlobDir is the folder that holds every blob.
func (s *Store) BlobDir() string { return s.path(blobsArea) }

// PutBlob stores data, mending a damaged copy. Until an entry that lists the blob is Put, it is
// safe from GC for an hour.
func (s *Store) PutBlob(data []byte, ext string) (Blob, error) {
	if err := checkExt(ext); err != nil {
		return Blob{}, err
	}
	b := Blob{Sum: digest.Of(data), Size: int64(len(data)), Ext: ext}
	return b, s.storeBlob(b, func() (string, error) { return s.writeTemp(bytes.NewReader(data)) })
}

// PutFile is PutBlob for the content of a file, which it copies.
func (s *Store) PutFile(path, ext string) (Blob, error) {
	if err := checkExt(ext); err != nil {
		return Blob{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return Blob{}, err
	}
	defer func() { _ = f.Close() }()
	source := &faultReader{source: f}
	temp, err := s.writeTemp(source)
	if source.err != nil {
		return Blob{}, source.err
	}
	if err != nil {
		return Blob{}, s.writeError(err)
	}
	// The copy is what gets hashed: the original may be changing.
	b, err := describe(temp, ext)
	if err != nil {
		_ = os.Remove(temp)
		return Blob{}, s.writeError(err)
	}
	return b, s.adopt(temp, b)
}

func describe(path, ext string) (Blob, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Blob{}, err
	}
	sum, err := digest.OfFile(path)
	return Blob{Sum: sum, Size: info.Size(), Ext: ext}, err
}

// adopt stores b from temp, which it moves or removes.
func (s *Store) adopt(temp string, b Blob) error {
	defer func() { _ = os.Remove(temp) }()
	return s.storeBlob(b, func() (string, error) { return temp, nil })
}

// storeBlob claims b and, unless a good copy is there, installs the file that write returns.
func (s *Store) storeBlob(b Blob, write func() (temp string, err error)) error {
	if err := s.claim(b); err != nil || s.CheckBlob(b) == nil {
		return s.writeError(err)
	}
	temp, err := write()
	if err == nil {
		err = s.install(temp, s.Path(b), blobMode)
	}
	if err != nil {
		s.releaseClaim(b)
		return s.writeError(err)
	}
	s.grew(b.Size)
	return nil
}

// ReadBlob returns a blob's content, or ErrNotFound or a *DamagedError.
func (s *Store) ReadBlob(b Blob) ([]byte, error) {
	path := s.Path(b)
	if path == "" {
		return nil, &DamagedError{Path: b.name(), Cause: Outside}
	}
	data, _, err := filesys.ReadAtMost(path, b.Size)
	switch {
	case err != nil:
		return nil, readError(path, err)
	case int64(len(data)) < b.Size:
		return nil, &DamagedError{Path: path, Cause: Truncated}
	case digest.Of(data) != b.Sum:
		return nil, &DamagedError{Path: path, Cause: Altered}
	}
	return data, nil
}

// CheckBlob verifies a blob as ReadBlob does, without holding it in memory.
func (s *Store) CheckBlob(b Blob) error {
	path, err := s.statBlob(b)
	if err != nil {
		return err
	}
	sum, err := digest.OfFile(path)
	if err != nil {
		return readError(path, err)
	}
	if sum != b.Sum {
		return &DamagedError{Path: path, Cause: Altered}
	}
	return nil
}

// statBlob returns the path of a blob whose file has the right type and size.
func (s *Store) statBlob(b Blob) (string, error) {
	path := s.Path(b)
	if path == "" {
		return "", &DamagedError{Path: b.name(), Cause: Outside}
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", readError(path, err)
	case !info.Mode().IsRegular() || info.Size() > b.Size:
		return "", &DamagedError{Path: path, Cause: Altered}
	case info.Size() < b.Size:
		return "", &DamagedError{Path: path, Cause: Truncated}
	}
	return path, nil
}

type blobFile struct {
	file
	blob Blob // Without its size.
}

func (s *Store) listBlobs() ([]blobFile, error) {
	files, err := listFiles(s.path(blobsArea))
	var blobs []blobFile
	for _, f := range files {
		if b, ok := parseBlobName(filepath.Base(f.path)); ok && s.Path(b) == f.path {
			blobs = append(blobs, blobFile{file: f, blob: b})
		}
	}
	return blobs, err
}
