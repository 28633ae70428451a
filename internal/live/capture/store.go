// Package capture stores launches with the memory that they read, and the baselines of modules.
// Both hold the user's data, so they live in a store of their own among the project's state: it counts
// toward the cache's cap, but is never exported or uploaded.
package capture

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Format is the version of every payload here.
const Format = 1

const (
	captureKind  cache.Kind = "capture"
	baselineKind cache.Kind = "baseline"
	timingsKind  cache.Kind = "timings"
)

// blockSize is small enough for two captures of one pool to share most blocks, and large enough to keep files few.
const blockSize = 1 << 20

// Capture is one launch of one function.
type Capture struct {
	Name   string    `json:"name"`
	Raw    string    `json:"raw"` // the name that the driver knows
	Kernel string    `json:"kernel"`
	Time   time.Time `json:"time"`

	Origin   Origin     `json:"origin"`
	Image    cache.Blob `json:"image"` // the module, as the program loaded it
	Baseline *Baseline  `json:"baseline,omitempty"`
	// Hosts are the program's other files that name the function, as they were. A text that is not known is nil.
	Hosts source.Tree `json:"hosts"`

	Launch journal.Launch `json:"launch"`
	Blocks [][]cache.Blob `json:"blocks"` // compressed, for each region
}

// Key is the same for all captures of one function and shape, so the latest replaces the others.
func (c *Capture) Key() cache.Key {
	return cache.Key(digest.OfFields(c.Kernel, c.Name, gpubin.Symbol(c.Raw), fmt.Sprint(c.Launch.Shape)))
}

// Size is the memory that it holds, and what that takes on disk.
func (c *Capture) Size() (memory, stored int64) {
	for _, r := range c.Launch.Regions {
		memory += int64(r.Size)
	}
	for _, b := range c.blobs() {
		stored += b.Size
	}
	return memory, stored
}

func (c *Capture) blobs() []cache.Blob {
	blobs := append(slices.Concat(c.Blocks...), c.Image)
	slices.SortFunc(blobs, func(a, b cache.Blob) int { return slices.Compare(a.Sum[:], b.Sum[:]) })
	return slices.Compact(blobs)
}

// Store is a project's captures. It is safe for concurrent use, by any number of processes.
type Store struct{ store *cache.Store }

// Folder is where the store of a project is.
func Folder(stateDir string) string { return filepath.Join(stateDir, "captures") }

// Open returns the store in a project's state folder.
func Open(outer *cache.Store, stateDir string) (*Store, error) {
	store, err := outer.OpenInner(Folder(stateDir))
	return &Store{store}, err
}

// List returns a project's captures. It makes no folder where there is none.
func List(outer *cache.Store, stateDir string) []*Capture {
	if !filesys.IsFolder(Folder(stateDir)) {
		return nil
	}
	store, err := Open(outer, stateDir)
	if err != nil {
		return nil
	}
	return store.List()
}

// RemoveAll removes the captures of every project whose state folder is in dir.
func RemoveAll(dir string) (err error) {
	projects, _ := os.ReadDir(dir) // There may be none.
	for _, project := range projects {
		err = errors.Join(err, os.RemoveAll(Folder(filepath.Join(dir, project.Name()))))
	}
	return err
}

type payload interface {
	Capture | Baseline | []model.TimedBuild
}

type versioned[T payload] struct {
	Format int `json:"format"`
	Value  *T  `json:"value"`
}

// decode gives nil for an entry that is damaged, or newer than this kdev.
func decode[T payload](entry cache.Entry) *T {
	var v versioned[T]
	if json.Unmarshal(entry.Data, &v) != nil || v.Format != Format {
		return nil
	}
	return v.Value
}

func get[T payload](s *Store, kind cache.Kind, key cache.Key) *T {
	entry, _ := s.store.Get(kind, key) // One that is missing does not decode.
	return decode[T](entry)
}

func put[T payload](s *Store, kind cache.Kind, key cache.Key, value *T, blobs []cache.Blob) error {
	data, err := json.Marshal(versioned[T]{Format, value})
	if err != nil {
		return err
	}
	return s.store.Put(kind, key, cache.Entry{Data: data, Blobs: blobs})
}

// Baseline returns what KeepBaseline stored, or nil.
func (s *Store) Baseline(module digest.Sum) *Baseline {
	return get[Baseline](s, baselineKind, cache.Key(module))
}

// KeepBaseline stores the baseline of a module.
func (s *Store) KeepBaseline(module digest.Sum, b *Baseline) error {
	return put(s, baselineKind, cache.Key(module), b, nil)
}

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false)) // The options are valid.
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // Likewise.
		return d
	})
)

// Put stores a capture with its module, and with its regions, which lie end to end in memory.
func (s *Store) Put(c *Capture, image []byte, memory io.ReaderAt) (err error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var start int64
	c.Blocks = make([][]cache.Blob, len(c.Launch.Regions))
	for i, region := range c.Launch.Regions {
		c.Blocks[i] = make([]cache.Blob, (region.Size+blockSize-1)/blockSize)
		for n := range c.Blocks[i] {
			at := start + int64(n)*blockSize
			group.Go(func() (err error) {
				block := make([]byte, min(blockSize, region.Size-uint64(n)*blockSize))
				if _, err = memory.ReadAt(block, at); err == nil {
					c.Blocks[i][n], err = s.store.PutBlob(encoder().EncodeAll(block, nil), "")
				}
				return err
			})
		}
		start += int64(region.Size)
	}
	c.Image, err = s.store.PutBlob(image, "")
	if err = errors.Join(err, group.Wait()); err != nil {
		return err
	}
	return put(s, captureKind, c.Key(), c, append(slices.Concat(c.Blocks...), c.Image)) // Each write of a block has made a claim, which its mention releases.
}

// Get returns a capture, or nil.
func (s *Store) Get(key cache.Key) *Capture { return get[Capture](s, captureKind, key) }

// List returns the captures by kernel, function and age.
func (s *Store) List() (all []*Capture) {
	_ = s.store.Walk(captureKind, func(_ cache.Key, entry cache.Entry) error { // What cannot be read is not there.
		if c := decode[Capture](entry); c != nil && len(c.Blocks) == len(c.Launch.Regions) {
			all = append(all, c)
		}
		return nil
	})
	slices.SortFunc(all, func(a, b *Capture) int {
		return cmp.Or(cmp.Compare(a.Kernel, b.Kernel), cmp.Compare(a.Name, b.Name), a.Time.Compare(b.Time))
	})
	return all
}

// Remove deletes captures, and the blocks that no other has.
func (s *Store) Remove(captures ...*Capture) error {
	for _, c := range captures {
		if err := errors.Join(s.store.Delete(captureKind, c.Key()), s.store.Delete(timingsKind, c.Key())); err != nil {
			return err
		}
	}
	return s.store.DropUnlisted()
}

// Image returns the module of a capture.
func (s *Store) Image(c *Capture) ([]byte, error) { return s.store.ReadBlob(c.Image) }

// Read fills memory, which has the size of a capture's region, with what that held.
func (s *Store) Read(c *Capture, region int, memory []byte) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	if len(c.Blocks[region]) != (len(memory)+blockSize-1)/blockSize {
		return errors.New("the capture is damaged")
	}
	for n, blob := range c.Blocks[region] {
		group.Go(func() error {
			from, to := n*blockSize, min((n+1)*blockSize, len(memory))
			packed, err := s.store.ReadBlob(blob)
			if err != nil {
				return err
			}
			block, err := decoder().DecodeAll(packed, memory[from:from:to])
			if err == nil && copy(memory[from:to], block) != to-from {
				return errors.New("the capture is damaged")
			}
			return err
		})
	}
	return group.Wait()
}

// Timings returns the builds that were timed on a capture, oldest first.
func (s *Store) Timings(c *Capture) []model.TimedBuild {
	return *cmp.Or(get[[]model.TimedBuild](s, timingsKind, c.Key()), new([]model.TimedBuild))
}

// SetTimings replaces them.
func (s *Store) SetTimings(c *Capture, builds []model.TimedBuild) error {
	return put(s, timingsKind, c.Key(), &builds, nil)
}
