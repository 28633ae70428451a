package engine

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// pchCache implements toolchain.PCHCache for one command.
type pchCache struct {
	*Engine
	job   *toolchain.Job
	paths record.PathMap
}

// pchCache returns nil for a forced compile, which takes nothing from the cache.
func (a *attempt) pchCache() toolchain.PCHCache {
	if a.Force {
		return nil
	}
	return pchCache{a.Engine, a.Job, a.Paths}
}

func (c pchCache) Find(key digest.Sum) (path string, found bool) {
	checker := c.NewChecker()
	blobs, _, holds := checker.loadStage(key, c.job.Command)
	switch {
	case len(blobs) == 0:
		return "", holds
	case checker.Intact(blobs[0]) != nil:
		return "", false
	}
	return c.store.Path(blobs[0]), true
}

// Request queues a first request for idle time, since most are never repeated. A repeated one
// shows that the PCH will be used, and starts it at once.
func (c pchCache) Request(ctx context.Context, key digest.Sum, recipe toolchain.PCHRecipe) (beside func()) {
	mark := cache.Key(digest.OfFields("ordered", key.String()))
	_, err := c.store.Get(cache.Memo, mark)
	again := err == nil
	if !again {
		debuglog.Ignore(c.store.Put(cache.Memo, mark, cache.Entry{}), "note a PCH request") // Without it, the next request counts as the first.
	}
	r := pchRequest{pchCache: c, key: key, recipe: recipe, urgent: again}
	if c.pchQueue.add(r) || !again {
		return func() {}
	}
	// A one-shot process has no background worker, so build the PCH beside this compile.
	return func() { r.build(ctx, proc.Foreground) }
}

// pchRequest is a request to make a file for the PCH cache.
type pchRequest struct {
	pchCache
	key    digest.Sum
	recipe toolchain.PCHRecipe
	urgent bool
}

// recipeTimeout is far above the few seconds that the largest headers take.
const recipeTimeout = 2 * time.Minute

// build runs the recipe, unless someone else does or did. A failure leaves the PCH cache as it was.
func (r pchRequest) build(ctx context.Context, priority proc.Priority) {
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	lock, err := r.store.Lock(ctx, cache.Key(r.key), cancel)
	if err != nil {
		return
	}
	defer lock.Unlock()
	if _, found := r.Find(r.key); found {
		return
	}
	scratch, err := r.workFolder()
	if err != nil {
		return
	}
	defer scratch.Remove()
	group := proc.NewGroup(priority)
	defer group.Close()
	since, output, accesses := time.Now(), filepath.Join(scratch.Dir, "out"), r.newAccessLog(r.job, r.paths, scratch)
	pre, err := r.recipe(ctx, toolchain.BuildEnv{
		Scratch: scratch.Dir, Output: output, Group: group, Parallel: 1, Live: io.Discard, Overlay: accesses.overlay, Observed: accesses.note,
	})
	if err != nil || pre.InputsChanged || accesses.unobserved() != "" {
		slog.Debug("no precompiled header was made", "source", r.job.Source, "error", err)
		return
	}
	var blobs []cache.Blob
	if filesys.Exists(output) {
		blob, err := r.store.PutFile(output, "")
		if err != nil {
			return
		}
		blobs = append(blobs, blob)
	}
	stats := r.disk.NewStatCache()
	headers := stats.Describe(pre, nil, record.PathMap{})
	tools := stats.DescribeTools(accesses.take().Without(headers.Covers()), r.job.Command.Env, record.PathMap{})
	r.storeStage(r.key, stats, since, blobs, headers, tools)
}
