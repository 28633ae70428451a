package cache

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Key names an entry by the hash of what it was made from.
type Key digest.Sum

func (k Key) String() string { return digest.Sum(k).String() }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return digest.Sum(k).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error { return (*digest.Sum)(k).UnmarshalText(text) }

// Kind is a namespace of keys: a word of lower-case letters.
type Kind string

// The kinds of entry. Only their writers know what the payloads mean.
const (
	Manifest Kind = "manifest"
	Result   Kind = "result"
	Stage    Kind = "stage"
	Memo     Kind = "memo"
)

func (k Kind) valid() bool {
	const maxKind = 32
	return k != "" && len(k) <= maxKind && !strings.ContainsFunc(string(k), func(r rune) bool { return r < 'a' || r > 'z' })
}

// Ref names an entry.
type Ref struct {
	Kind Kind `json:"kind"`
	Key  Key  `json:"key"`
}

func parseRef(kind, key string) (ref Ref, ok bool) {
	ref.Kind = Kind(kind)
	ok = ref.Key.UnmarshalText([]byte(key)) == nil && ref.Kind.valid() && ref.Key.String() == key
	return ref, ok
}

// Entry is an opaque payload and the blobs that it keeps alive.
type Entry struct {
	Data  []byte
	Blobs []Blob
}

// Decode reads a payload that encoding/json wrote, in a third of the time that package takes.
func Decode[T any](e Entry) (value T, err error) {
	err = json.Unmarshal(e.Data, &value, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
	return value, err
}

// MaxEntrySize bounds what one Get holds in memory. Anything large belongs in a blob.
const MaxEntrySize = 256 << 20

func (s *Store) entryPath(ref Ref) string {
	name := ref.Key.String()
	return s.path(entriesArea, string(ref.Kind), name[:2], name)
}

// Put stores an entry in place of any other with its key. Its blobs should be stored first.
func (s *Store) Put(kind Kind, key Key, e Entry) error {
	if !kind.valid() {
		return fmt.Errorf("%q is not a kind of cache entry", kind)
	}
	for _, b := range e.Blobs {
		if err := checkExt(b.Ext); err != nil {
			return err
		}
	}
	ref := Ref{kind, key}
	raw := encodeEntry(ref, e)
	if len(raw) > MaxEntrySize {
		return fmt.Errorf("a cache entry of %d bytes is past the limit of %d", len(raw), MaxEntrySize)
	}
	if err := s.writeFile(s.entryPath(ref), bytes.NewReader(raw)); err != nil {
		return s.writeError(err)
	}
	for _, b := range e.Blobs {
		s.releaseClaim(b)
	}
	s.grew(int64(len(raw)))
	return nil
}

// Get returns an entry and marks it as used, or gives ErrNotFound or a *DamagedError.
// It does not check the blobs.
func (s *Store) Get(kind Kind, key Key) (Entry, error) { return s.GetCoarsely(kind, key, 0) }

// GetCoarsely is Get that leaves the last use as it is if that was less than grain ago. Marking a use costs as much as reading.
func (s *Store) GetCoarsely(kind Kind, key Key, grain time.Duration) (Entry, error) {
	ref := Ref{kind, key}
	path := s.entryPath(ref)
	e, used, err := readEntry(ref, path)
	if err == nil && time.Since(used).Abs() >= grain {
		touch(path)
	}
	return e, err
}

func readEntry(ref Ref, path string) (e Entry, used time.Time, err error) {
	raw, used, err := filesys.ReadAtMost(path, MaxEntrySize)
	if err != nil {
		return Entry{}, used, readError(path, err)
	}
	e, damage := decodeEntry(ref, raw)
	if damage != "" {
		return Entry{}, used, &DamagedError{Path: path, Cause: damage}
	}
	return e, used, nil
}

// Delete removes an entry, if it is there. Its blobs are left to GC.
func (s *Store) Delete(kind Kind, key Key) error {
	return s.writeError(remove(s.entryPath(Ref{kind, key})))
}

// Walk visits the undamaged entries of one kind, without marking them as used, until visit fails.
func (s *Store) Walk(kind Kind, visit func(Key, Entry) error) error {
	files, err := s.listEntries(kind)
	if err != nil {
		return err
	}
	for _, f := range files {
		if e, _, err := readEntry(f.ref, f.path); err == nil {
			if err := visit(f.ref.Key, e); err != nil {
				return err
			}
		}
	}
	return nil
}

type entryFile struct {
	file
	ref Ref
}

const everyKind Kind = ""

func (s *Store) listEntries(kind Kind) ([]entryFile, error) {
	files, err := listFiles(filepath.Join(s.path(entriesArea), string(kind)))
	var entries []entryFile
	for _, f := range files {
		kindDir := filepath.Dir(filepath.Dir(f.path))
		if ref, ok := parseRef(filepath.Base(kindDir), filepath.Base(f.path)); ok && s.entryPath(ref) == f.path {
			entries = append(entries, entryFile{file: f, ref: ref})
		}
	}
	return entries, err
}
