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
func (r *attempt) pchCache() toolchain.PCHCache {
	if r.Force {
		return nil
	}
	return pchCache{r.Engine, r.Job, r.Paths}
}

func (s pchCache) Find(key digest.Sum) (path string, found bool) {
	checker := s.NewChecker()
	blobs, _, holds := checker.loadStage(key, s.job.Command)
	switch {
	case len(blobs) == 0:
		return "", holds
	case checker.Intact(blobs[0]) != nil:
		return "", false
	}
	return s.store.Path(blobs[0]), true
}

// Request queues a first request for idle time, since most are never repeated. A repeated one
// shows that the PCH will be used, and starts it at once.
func (s pchCache) Request(ctx context.Context, key digest.Sum, recipe toolchain.PCHRecipe) (beside func()) {
	mark := cache.Key(digest.OfFields("ordered", key.String()))
	_, err := s.store.Get(cache.Memo, mark)
	again := err == nil
	if !again {
		debuglog.Ignore(s.store.Put(cache.Memo, mark, cache.Entry{}), "note a PCH request") // Without it, the next request counts as the first.
	}
	o := pchRequest{pchCache: s, key: key, recipe: recipe, urgent: again}
	if s.pchQueue.add(o) || !again {
		return func() {}
	}
	// A one-shot process has no background worker, so build the PCH beside this compile.
	return func() { o.build(ctx, proc.Foreground) }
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
func (o pchRequest) build(ctx context.Context, priority proc.Priority) {
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	lock, err := o.store.Lock(ctx, cache.Key(o.key), cancel)
	if err != nil {
		return
	}
	defer lock.Unlock()
	if _, found := o.Find(o.key); found {
		return
	}
	scratch, err := o.workFolder()
	if err != nil {
		return
	}
	defer scratch.Remove()
	group := proc.NewGroup(priority)
	defer group.Close()
	since, output, observer := time.Now(), filepath.Join(scratch.Dir, "out"), o.newAccessLog(o.job, o.paths, scratch)
	pre, err := o.recipe(ctx, toolchain.BuildEnv{
		Scratch: scratch.Dir, Output: output, Group: group, Parallel: 1, Live: io.Discard, Overlay: observer.overlay, Observed: observer.note,
	})
	if err != nil || pre.InputsChanged || observer.unobserved() != "" {
		slog.Debug("no precompiled header was made", "source", o.job.Source, "error", err)
		return
	}
	var blobs []cache.Blob
	if filesys.Exists(output) {
		blob, err := o.store.PutFile(output, "")
		if err != nil {
			return
		}
		blobs = append(blobs, blob)
	}
	stats := o.disk.NewStatCache()
	headers := stats.Describe(pre, nil, record.PathMap{})
	tools := stats.DescribeTools(observer.take().Without(headers.Covers()), o.job.Command.Env, record.PathMap{})
	o.storeStage(o.key, stats, since, blobs, headers, tools)
}
