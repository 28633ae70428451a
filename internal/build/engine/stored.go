package engine

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// stored is a finished compile, as the cache holds it.
type stored struct {
	Format   int         `json:"format"`
	Exit     int         `json:"exit"`
	Artifact *cache.Blob `json:"artifact,omitempty"`
	Stdout   *cache.Blob `json:"stdout,omitempty"`
	Stderr   *cache.Blob `json:"stderr,omitempty"`
	// Mentioned holds the files that the log points into, as they were.
	Mentioned []mention `json:"mentioned,omitempty"`
	// Anchors hashes which of the preprocessed tokens the log points at.
	Anchors    digest.Sum    `json:"anchors,omitzero"`
	Duration   time.Duration `json:"duration"`
	PeakMemory int64         `json:"peak_memory"`
	Background bool          `json:"background,omitempty"`
	SideEffect string        `json:"side_effect,omitempty"`
	// Listed is the result's place in the manifest that TokensKey names. It is nil for one that is never reused.
	TokensKey cache.Key  `json:"view,omitzero"`
	Listed    *candidate `json:"listed,omitempty"`
}

// mention is a file that a log points into.
type mention struct {
	Path []byte     `json:"path"` // bytes, since a path need not be UTF-8
	Text cache.Blob `json:"text"`
}

// outputs are the blobs that the compiler wrote. Only these leave the machine.
func (s *stored) outputs() []cache.Blob {
	var all []cache.Blob
	for _, blob := range []*cache.Blob{s.Artifact, s.Stdout, s.Stderr} {
		if blob != nil {
			all = append(all, *blob)
		}
	}
	return all
}

func (s *stored) blobs() []cache.Blob {
	all := s.outputs()
	for _, m := range s.Mentioned {
		all = append(all, m.Text)
	}
	if s.Listed != nil {
		all = append(all, s.Listed.blobs()...)
	}
	return all
}

func decodeStored(entry cache.Entry) (*stored, error) {
	s, err := cache.Decode[stored](entry)
	if err != nil || s.Format != format || (s.Exit == 0) != (s.Artifact != nil) || !listsBlobs(entry, s.outputs()) {
		return nil, errFormat
	}
	return &s, nil
}

func (e *Engine) stored(key cache.Key) (*stored, error) {
	entry, err := e.store.Get(cache.Result, key)
	if err != nil {
		return nil, err
	}
	return decodeStored(entry)
}

func listsBlobs(entry cache.Entry, blobs []cache.Blob) bool {
	return !slices.ContainsFunc(blobs, func(b cache.Blob) bool { return !slices.Contains(entry.Blobs, b) })
}

// Portable reports whether an entry is a finished result, or a list of records, that may move between caches.
func Portable(kind cache.Kind, entry cache.Entry) bool {
	switch kind {
	case cache.Result:
		_, err := decodeStored(entry)
		return err == nil
	case cache.Manifest:
		candidates, err := decodeManifest(entry)
		return err == nil && !slices.ContainsFunc(candidates, func(c candidate) bool { return !listsBlobs(entry, c.blobs()) })
	default:
		return false
	}
}

// storeResult stores a result under its key. output is the file that the compiler wrote. s says how the result is listed.
func (e *Engine) storeResult(req Request, result *Result, output string, pre *toolchain.Preprocessed, s stored) error {
	s.Format, s.Exit, s.Duration, s.PeakMemory = format, result.Exit.Code, result.Duration, result.Exit.PeakMemory
	s.Background, s.SideEffect = result.Background, result.SideEffect
	var err error
	if result.Status == Good {
		extension := filepath.Ext(req.Job.Output)
		if !cache.ValidExt(extension) {
			extension = ""
		}
		if result.Artifact, err = e.store.PutFile(output, extension); err != nil {
			return err
		}
		s.Artifact = &result.Artifact
	}
	if s.Stdout, err = e.storeText(req, result.Stdout); err != nil {
		return err
	}
	if s.Stderr, err = e.storeText(req, result.Stderr); err != nil {
		return err
	}
	if pre != nil {
		if err := e.storeMentioned(req, &s, result.Log(), pre); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(s) // Plain data cannot fail.
	if err := e.store.Put(cache.Result, result.Key, cache.Entry{Data: data, Blobs: s.blobs()}); err != nil {
		return err
	}
	return e.listByTokens(&s)
}

// storeText stores a log or a depfile with its paths made portable. An empty one needs no blob.
func (e *Engine) storeText(req Request, text []byte) (*cache.Blob, error) {
	if len(text) == 0 {
		return nil, nil
	}
	blob, err := e.store.PutBlob([]byte(req.Paths.Normalize(string(text))), "")
	return &blob, err
}

// Stored returns a result as it was compiled, whether or not it still holds.
func (e *Engine) Stored(key cache.Key, paths record.PathMap) (*Result, error) {
	entry, err := e.store.Get(cache.Result, key)
	if err != nil {
		return nil, err
	}
	result, _, err := e.open(key, entry, paths)
	return result, err
}

func (e *Engine) open(key cache.Key, entry cache.Entry, paths record.PathMap) (*Result, *stored, error) {
	s, err := decodeStored(entry)
	if err != nil {
		return nil, nil, err
	}
	result := &Result{Status: Failed, Key: key, Exit: proc.Exit{Code: s.Exit, PeakMemory: s.PeakMemory}, Duration: s.Duration, Background: s.Background, SideEffect: s.SideEffect}
	if s.Artifact != nil {
		result.Status, result.Artifact = Good, *s.Artifact
	}
	if result.Stdout, err = e.loadText(s.Stdout, paths); err != nil {
		return nil, nil, err
	}
	if result.Stderr, err = e.loadText(s.Stderr, paths); err != nil {
		return nil, nil, err
	}
	return result, s, nil
}

// loadText undoes storeText.
func (e *Engine) loadText(blob *cache.Blob, paths record.PathMap) ([]byte, error) {
	if blob == nil {
		return nil, nil
	}
	data, err := e.store.ReadBlob(*blob)
	return []byte(paths.Expand(string(data))), err
}

// load returns a candidate's whole result, with a log that points at today's lines. pre is nil when a record vouches for that.
func (ck *Checker) load(ctx context.Context, req Request, c candidate, pre *toolchain.Preprocessed) (*Result, error) {
	key := c.Result
	entry, err := ck.store.Get(cache.Result, key)
	where := ""
	if err != nil && req.Shared != nil {
		entry, err = ck.fetchResult(ctx, req.Shared, key)
		where = req.Shared.Name()
	}
	if err != nil {
		return nil, err
	}
	result, s, err := ck.open(key, entry, req.Paths)
	// What is about to be copied into a build is read in any case.
	if err == nil && result.Status == Good && (req.ForBuild || !ck.HasStamp(ck.store.Path(result.Artifact), c.Intact)) {
		err = ck.Intact(result.Artifact)
	}
	if err != nil {
		return nil, err
	}
	if err := ck.relocate(req, result, s.Mentioned); err != nil {
		return nil, err
	}
	result.Where = where
	if pre != nil && !s.logFits(req, result, pre) {
		return nil, errLogOutdated
	}
	return result, nil
}
