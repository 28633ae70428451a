// Package preview gives early news of a compile: from its device pass, or from a faster compiler.
//
// The faster compiler must first pass a trial, in idle time: for the kernel as it stands, it must agree
// with the real one. A preview that turns out wrong calls for a new trial, and a failed trial ends the
// kernel's previews. A preview is only ever shown, and never served as a result.
package preview

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Previews keeps the warm compilers of a server. It is safe for concurrent use.
type Previews struct {
	store *cache.Store
	open  sync.Once
	pool  toolchain.CompilerPool // nil until the first Attach

	mu        sync.Mutex
	standings map[string]standing // by kernel
	hashes    map[string]hashMap
	trials    []trial // for the next idle time
	due, busy bool    // idle work is waiting; it is under way
}

// standing is what the last trial of a kernel showed.
type standing uint8

const (
	untried standing = iota
	trusted
	dropped
)

// Urgency chooses the kernels that get a trial: those of the latest save first, and then by lowest rank.
type Urgency struct{ Save, Rank int }

// trial is a good result for the faster compiler to match.
type trial struct {
	Urgency
	kernel *project.Kernel
	report *workspace.Report
}

// maxTrials is how many kernels of one save are prepared. Each may keep a large process alive.
const maxTrials = 2

// New starts no compiler yet.
func New(store *cache.Store) *Previews {
	return &Previews{store: store, standings: map[string]standing{}, hashes: map[string]hashMap{}}
}

// Attach returns the job as it runs on a warm compiler. It must be called before the other methods are, for that job.
func (p *Previews) Attach(job *toolchain.Job) *toolchain.Job {
	p.open.Do(func() { p.pool = families.NewCompilerPool(p.store) })
	return p.pool.Attach(job)
}

// Draft is the faster compiler's result.
type Draft struct {
	// Telling says that Functions and Diagnostics are worth showing.
	Telling     bool
	Functions   []model.Delta
	Diagnostics []model.Diagnostic

	failed bool
	code   *gpubin.Binary // nil if it failed, or cannot be read
}

// Draft runs the faster compiler. It returns nil if that has not passed its trial for the kernel, or gave no result.
func (p *Previews) Draft(ctx context.Context, ws *workspace.Workspace, k *project.Kernel) *Draft {
	p.mu.Lock()
	standing, known := p.standings[k.Name], p.hashes[k.Name]
	p.mu.Unlock()
	if standing != trusted {
		return nil
	}
	d := p.compile(ctx, ws, k)
	switch {
	case d == nil:
	case d.failed:
		d.Telling = model.FirstError(d.Diagnostics) != nil
	case d.code != nil:
		last := lastCode(ws, k)
		if now, comparable := known.translate(d.code, last); comparable {
			d.Functions, d.Telling = compare(k, last, now)
		}
	}
	return d
}

func (p *Previews) compile(ctx context.Context, ws *workspace.Workspace, k *project.Kernel) *Draft {
	result := p.pool.Preview(ctx, k.Job)
	if result == nil {
		return nil
	}
	d := &Draft{failed: result.Binary == nil, Diagnostics: ws.Results().Diagnostics(k, result.Log)}
	if code, err := gpubin.Read(result.Binary); err == nil && !d.failed {
		d.code = code
	}
	return d
}

// Confirm compares the real result with the draft, which may be nil, and plans a trial if they do not agree.
func (p *Previews) Confirm(ws *workspace.Workspace, k *project.Kernel, d *Draft, r *workspace.Report, urgency Urgency) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.due = true
	if d != nil && p.learn(k.Name, d, r) {
		return
	} else if d != nil {
		slog.Debug("the preview was wrong", "kernel", k.Name)
		p.standings[k.Name] = untried
	}
	// Until the first save, nothing tells which of many kernels are being worked on.
	if r.Result.Status == engine.Good && p.standings[k.Name] != dropped && (urgency.Save > 0 || len(ws.Project.Kernels) <= maxTrials) {
		p.trials = slices.DeleteFunc(p.trials, func(old trial) bool { return old.kernel.Name == k.Name })
		p.trials = append(p.trials, trial{urgency, k, r.Brief()})
		slices.SortStableFunc(p.trials, func(a, b trial) int { return cmp.Or(cmp.Compare(b.Save, a.Save), cmp.Compare(a.Rank, b.Rank)) })
		p.trials = p.trials[:min(len(p.trials), maxTrials)]
	}
}

// learn reports whether a draft says what the real compiler said, and keeps its hashes if so. p.mu must be held.
func (p *Previews) learn(name string, d *Draft, r *workspace.Report) (agrees bool) {
	if good := r.Result.Status == engine.Good; d.code == nil || !good {
		return d.failed && !good
	}
	p.hashes[name], agrees = p.hashes[name].with(d.code, r.Kernel.Functions)
	return agrees
}

// ClaimIdleWork reports whether there is work for Idle, which the caller must then call. p may be nil.
func (p *Previews) ClaimIdleWork() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	claimed := p.due && !p.busy
	if claimed {
		p.due, p.busy = false, true
	}
	return claimed
}

// Idle holds the trials that are due, and lets the compilers prepare for the next save.
func (p *Previews) Idle(ctx context.Context, ws *workspace.Workspace) {
	p.mu.Lock()
	trials := p.trials
	p.trials = nil
	p.mu.Unlock()
	for _, t := range trials {
		p.try(ctx, ws, t)
	}
	p.pool.Idle(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = false
}

func (p *Previews) try(ctx context.Context, ws *workspace.Workspace, t trial) {
	p.pool.Prepare(ctx, t.kernel.Job)
	d := p.compile(ctx, ws, t.kernel)
	if d == nil {
		return
	}
	if _, holds := ws.Builder().Holds(ws.Engine.NewChecker(), t.kernel, t.report.Inputs); !holds {
		return // A save came between, so the two compilers saw different text.
	}
	p.mu.Lock()
	passed := p.learn(t.kernel.Name, d, t.report)
	p.standings[t.kernel.Name] = dropped
	if passed {
		p.standings[t.kernel.Name] = trusted
	}
	p.mu.Unlock()
	slog.Debug("preview trial", "kernel", t.kernel.Name, "passed", passed)
	if !passed {
		p.pool.Release(t.kernel.Job)
	}
}

// Dropped reports whether a kernel's previews have ended, and whether idle work that may change that is still to do.
func (p *Previews) Dropped(kernel string) (ended, pending bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.standings[kernel] == dropped, p.due || p.busy
}

// Close ends the compilers, once no other call is under way. p may be nil.
func (p *Previews) Close() {
	if p != nil && p.pool != nil {
		p.pool.Close()
	}
}
