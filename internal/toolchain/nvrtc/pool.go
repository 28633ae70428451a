package nvrtc

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	// maxWarm is small because a worker with CUB precompiled holds some 400 MB, and half that on disk.
	maxWarm = 2
	// keepWarm outlasts a pause for thought, and gives the memory back after a day's work.
	keepWarm = 30 * time.Minute
	// slowCompile is how long a warm compile may take and still stand in for preprocessing. It is
	// also how long a compile that nobody wants may go on, since killing it loses the headers.
	slowCompile = 1500 * time.Millisecond
)

// Pool keeps workers alive, since a precompiled header works only in the process that made it.
// It implements toolchain.CompilerPool.
type Pool struct {
	store *cache.Store
	disk  *record.Disk
	// light holds the settings and first directives whose headers were not worth precompiling. Only Idle uses it.
	light map[digest.Sum]bool

	mu       sync.Mutex
	warm     []*warm // most recently used last
	requests []workerRequest
	slow     map[string]bool // the sources whose last warm compile took longer than slowCompile
	closed   bool
}

// warm is a living worker.
type warm struct {
	*worker
	setting string
	prefix  *prefix
	turn    chan struct{} // held during a call
	expiry  *time.Timer
	stop    func()
	wanted  bool // it has been of use since the pool was last idle
}

// workerRequest is a unit that was compiled without precompiled headers, and is to have them next time.
type workerRequest struct {
	unit
	roots []string
}

// NewPool returns an empty pool that keeps its files in store.
func NewPool(store *cache.Store) *Pool {
	return &Pool{store: store, disk: record.NewDisk(noMemory{}), light: map[digest.Sum]bool{}, slow: map[string]bool{}}
}

// noMemory keeps nothing: the pool lives long enough to remember hashes by itself.
type noMemory struct{}

func (noMemory) Load(digest.Sum) ([]byte, bool) { return nil, false }
func (noMemory) Store(digest.Sum, []byte)       {}

// Close implements toolchain.CompilerPool.
func (p *Pool) Close() {
	p.mu.Lock()
	all := p.warm
	p.warm, p.closed = nil, true
	p.mu.Unlock()
	for _, w := range all {
		w.stop()
	}
}

func (p *Pool) discard(w *warm) {
	p.mu.Lock()
	p.warm = slices.DeleteFunc(p.warm, func(other *warm) bool { return other == w })
	p.mu.Unlock()
	w.stop()
}

// setting is all but the source's text that two units must have in common to share a worker.
func (u unit) setting() string {
	return strings.Join(slices.Concat([]string{u.Program, u.Command.Dir, filepath.Dir(u.name)}, u.Env, u.options), "\x00")
}

// find returns the worker for a unit, if its headers are as they were, and where its prefix ends in source.
func (p *Pool) find(u unit, source []byte) (*warm, cut) {
	p.mu.Lock()
	all := slices.Clone(p.warm)
	p.mu.Unlock()
	cuts := cutsOf(source)
	for _, w := range slices.Backward(all) {
		if w.setting != u.setting() {
			continue
		}
		i := slices.IndexFunc(cuts, func(c cut) bool { return c.head == w.prefix.head })
		if i >= 0 && p.disk.NewStatCache().Compare(w.prefix.facts, u.Command).Level <= record.Restamped {
			return w, cuts[i]
		} else if i >= 0 {
			p.discard(w)
		}
	}
	return nil, cut{}
}

// compile uses a warm worker, and returns nil if there is none or it fails. The run's listing starts after the prefix.
func (p *Pool) compile(ctx context.Context, u unit) (*run, *prefix) {
	source, err := u.read()
	w, c := p.find(u, source)
	if err != nil || w == nil {
		return nil, nil
	}
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil
	}
	answer := make(chan *run, 1)
	callCtx, kill := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer func() { <-w.turn }()
		defer kill()
		start := time.Now()
		r := w.compile(callCtx, u, source, c)
		if r == nil {
			p.discard(w)
		} else {
			p.used(w, u, time.Since(start))
		}
		answer <- r
	}()
	select {
	case r := <-answer:
		return r, w.prefix
	case <-ctx.Done():
		time.AfterFunc(slowCompile, kill)
		return nil, nil
	}
}

// compile returns nil if the worker failed, or did not use its precompiled header.
func (w *warm) compile(ctx context.Context, u unit, source []byte, c cut) *run {
	text, resume := c.split(source)
	r, err := w.call(ctx, u, text, append(w.prefix.options("--use-pch"), w.listed())...)
	if err != nil {
		return nil
	}
	// NVRTC reads its own header only when it has refused the precompiled one.
	start := bytes.LastIndex(r.listing, resume)
	if start < 0 || bytes.Contains(r.listing, []byte(builtinHeader)) {
		return nil
	}
	r.listing = r.listing[start+len(resume):]
	return r
}

func (p *Pool) used(w *warm, u unit, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slow[u.Source] = took > slowCompile
	if i := slices.Index(p.warm, w); i >= 0 {
		p.warm, w.wanted = append(slices.Delete(p.warm, i, i+1), w), true
		w.expiry.Reset(keepWarm)
	}
}

func (p *Pool) isSlow(source string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.slow[source]
}

// prepare tries to have a warm worker for a unit. Without one, a compile only takes longer.
func (p *Pool) prepare(ctx context.Context, u unit, roots []string) {
	source, err := u.read()
	cuts := cutsOf(source)
	if err != nil || len(cuts) == 0 {
		return
	}
	start := digest.OfFields(u.setting(), cuts[len(cuts)-1].head)
	if w, _ := p.find(u, source); w != nil || p.light[start] || !p.makeRoom() {
		return
	}
	scratch, err := p.store.Scratch()
	if err != nil {
		return
	}
	group := proc.NewGroup(proc.Foreground)
	w := &warm{setting: u.setting(), turn: make(chan struct{}, 1), wanted: true}
	w.stop = sync.OnceFunc(func() {
		group.Close()
		scratch.Remove()
	})
	// The default heap of 256 MB barely holds CUB. What is not used costs nothing.
	if w.worker, err = startWorker(u, group, scratch.Dir, "NVRTC_PCH_HEAP_SIZE=1073741824"); err == nil {
		w.prefix, err = precompile(ctx, w.worker, u, cuts, roots, p.disk)
		slog.Debug("precompiled headers", "source", u.Source, "error", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.light[start] = errors.Is(err, errLight)
	if err != nil || p.closed {
		w.stop()
		return
	}
	w.expiry = time.AfterFunc(keepWarm, func() { p.discard(w) })
	p.warm = append(p.warm, w)
}

// makeRoom spares the workers that the last save used, or many variants would evict each other in turn.
func (p *Pool) makeRoom() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.warm) < maxWarm {
		return true
	}
	i := slices.IndexFunc(p.warm, func(w *warm) bool { return !w.wanted })
	if i >= 0 {
		p.warm[i].stop()
		p.warm = slices.Delete(p.warm, i, i+1)
	}
	return i >= 0
}

// requestWorker leaves a unit for Idle, which serves only the last maxWarm.
func (p *Pool) requestWorker(u unit, roots []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests[max(len(p.requests)-maxWarm+1, 0):], workerRequest{u, roots})
}

// Idle implements toolchain.CompilerPool. It precompiles the headers of the kernels that were last compiled without.
func (p *Pool) Idle(ctx context.Context) {
	p.mu.Lock()
	requests := p.requests
	p.requests = nil
	p.mu.Unlock()
	for _, w := range slices.Backward(requests) {
		p.prepare(ctx, w.unit, w.roots)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.warm {
		w.wanted = false
	}
}

// Attach implements toolchain.CompilerPool.
func (p *Pool) Attach(job *toolchain.Job) *toolchain.Job {
	if _, ours := job.Family.(Family); !ours {
		return job
	}
	attached := *job
	attached.Family = Family{pool: p}
	return &attached
}
