package engine

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Shared is a source of results beyond the local cache. Nothing from it is used before its
// record has been checked against the content of the local disk.
type Shared interface {
	// Name says where its results come from, for people.
	Name() string
	// Fetch returns an entry, after putting its blobs into the local cache. Any trouble is a miss.
	Fetch(ctx context.Context, kind cache.Kind, key cache.Key) (cache.Entry, bool)
	// Offer hands over an entry whose blobs are in the local cache. It must not block.
	Offer(kind cache.Kind, key cache.Key, entry cache.Entry)
}

// maxOffered bounds what every reader of a shared list downloads.
const maxOffered = 4

// CheckShared is Check for the records that req.Shared has.
func (ck *Checker) CheckShared(ctx context.Context, req Request) *Result {
	key := req.manifestKey()
	entry, _ := req.Shared.Fetch(ctx, cache.Manifest, key)
	candidates, _ := decodeManifest(entry)
	return ck.choose(ctx, req, key, candidates, foreign)
}

func (e *Engine) fetchResult(ctx context.Context, shared Shared, key cache.Key) (cache.Entry, error) {
	entry, _ := shared.Fetch(ctx, cache.Result, key)
	if s, err := decodeStored(entry); err != nil || s.Artifact == nil {
		return entry, cache.ErrNotFound
	}
	return entry, e.store.Put(cache.Result, key, entry)
}

// Offer hands a good result, and the records that prove good results, to req.Shared.
// The sources that its log points into stay here: a reader has the same text, or compiles.
func (e *Engine) Offer(req Request, result *Result) {
	entry, err := e.store.Get(cache.Result, result.Key)
	if req.Shared == nil || err != nil || result.Status != Good || result.Record == nil {
		return
	}
	s, err := decodeStored(entry)
	if err != nil {
		return
	}
	req.Shared.Offer(cache.Result, result.Key, cache.Entry{Data: entry.Data, Blobs: s.outputs()})
	if s.Listed != nil {
		e.offerManifest(req, s.TokensKey)
	}
	e.offerManifest(req, req.manifestKey())
}

func (e *Engine) offerManifest(req Request, key cache.Key) {
	candidates, _ := e.candidates(key)
	candidates = slices.DeleteFunc(lists.First(candidates, maxOffered), func(c candidate) bool {
		s, err := e.stored(c.Result)
		return c.Unproven != "" || err != nil || s.Artifact == nil
	})
	if len(candidates) > 0 {
		req.Shared.Offer(cache.Manifest, key, encodeManifest(candidates))
	}
}
