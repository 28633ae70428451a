// Package history remembers a project's builds, with the sources as they were, and the versions
// of its files. It keeps them in a store inside the cache, whose size cap they share.
package history

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Format is the version of every payload here.
const Format = 1

// The kinds of entry.
const (
	kernelKind cache.Kind = "kernel"
	inputsKind cache.Kind = "inputs"
	codeKind   cache.Kind = "code"
	markKind   cache.Kind = "mark"
	fileKind   cache.Kind = "file"
)

// History is safe for concurrent use, by any number of processes. What it has lost reads as never seen.
type History struct {
	store, outer *cache.Store
}

// Open returns the history in a state folder of the cache.
func Open(outer *cache.Store, dir string) (*History, error) {
	store, err := outer.OpenInner(dir)
	return &History{store, outer}, err
}

// Hold keeps from eviction the list of builds of some kernels, and the sources of the last two and of a failure.
// It also renews the holds of the marks.
func (h *History) Hold(kernels map[string]Kernel) error {
	var refs []cache.Ref
	for name, k := range kernels {
		refs = append(refs, cache.Ref{Kind: kernelKind, Key: key(name)})
		for _, build := range k.Builds[max(len(k.Builds)-2, 0):] {
			refs = append(refs, cache.Ref{Kind: inputsKind, Key: cache.Key(build.Inputs)})
		}
		if k.Failure != nil {
			refs = append(refs, cache.Ref{Kind: inputsKind, Key: cache.Key(k.Failure.Inputs)})
		}
	}
	marks, err := h.Marks()
	for _, m := range marks {
		err = errors.Join(err, h.holdMark(m))
	}
	return errors.Join(err, h.store.Hold("kernels", refs))
}

type versioned[T payload] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func key(fields ...string) cache.Key { return cache.Key(digest.OfFields(fields...)) }

// useGrain is how exactly eviction knows when an entry was last read. Every check reads a kernel's history.
const useGrain = time.Hour

// get reports false, with the zero value, for an entry that is missing, damaged or newer than this kdev.
func get[T payload](h *History, kind cache.Kind, key cache.Key) (T, bool) {
	entry, _ := h.store.GetCoarsely(kind, key, useGrain) // An empty payload does not decode.
	return decode[T](entry)
}

func decode[T payload](entry cache.Entry) (T, bool) {
	v, err := cache.Decode[versioned[T]](entry)
	if err != nil || v.Format != Format {
		return versioned[T]{}.Value, false
	}
	return v.Value, true
}

func put[T payload](h *History, kind cache.Kind, key cache.Key, value T, blobs []cache.Blob) error {
	data, err := json.Marshal(versioned[T]{Format, value})
	if err != nil {
		return err
	}
	return h.store.Put(kind, key, cache.Entry{Data: data, Blobs: blobs})
}

// locked runs a read-modify-write of one entry.
func (h *History) locked(key cache.Key, update func() error) error {
	lock, err := h.store.Lock(context.Background(), key, nil)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	return update()
}

// Text returns a file's content as it once was.
func (h *History) Text(blob cache.Blob) ([]byte, error) { return h.store.ReadBlob(blob) }

// fitsText reports whether a path is a regular file that is small enough to keep.
func fitsText(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() <= maxTextSize
}

// stored returns the blob of a text that the history already has.
func (h *History) stored(sum digest.Sum) (cache.Blob, bool) {
	blob := cache.Blob{Sum: sum}
	info, err := os.Stat(h.store.Path(blob))
	if err == nil {
		blob.Size = info.Size()
	}
	return blob, err == nil
}
