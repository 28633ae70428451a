// Package preview gives early news of a compile: from slices of its source, or from its device pass.
//
// A slice holds only the declarations that some functions reach, and the real compiler compiles it. It can be
// wrong, so this package keeps three rules:
//
//  1. A function is previewed only if the same slice of the last build's source gives that build's code.
//  2. A preview is never stored, published or given to a build. It is shown, or run until the full compile ends.
//  3. A slice that gives the old code is no news: only the full compile can say that nothing changed.
package preview

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/lang/slice"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Request asks for previews of a kernel that is being compiled.
type Request struct {
	Workspace *workspace.Workspace
	Kernel    *project.Kernel
	// First holds the symbols of the functions that matter most.
	First []string
}

const (
	// maxText bounds the preprocessed text that is kept. With its outline it takes about two and a half times as much memory.
	maxText = 48 << 20
	// keepFor outlasts a pause for thought, and gives the memory back after a day's work.
	keepFor = 30 * time.Minute
)

// Previews keeps the parsed sources of the kernels that were last edited. Its zero value is ready, and it is safe for concurrent use.
type Previews struct {
	mu      sync.Mutex
	sources []*source // most recently used last
	expiry  *time.Timer
}

// Run returns what slices tell of the edits since the kernel's last build, or nil.
func (p *Previews) Run(ctx context.Context, req Request) (news *model.EarlyNews) {
	p.with(req, func(r *run) (err error) {
		news, err = r.preview(ctx)
		return err
	})
	return news
}

// with calls work when no other is under way for the kernel, unless its compiler takes no slices.
func (p *Previews) with(req Request, work func(*run) error) {
	if _, ok := req.Kernel.Job.Family.(toolchain.Slicer); !ok || req.Kernel.Job.Uncacheable != "" {
		return
	}
	s := p.sourceOf(req.Workspace, req.Kernel.Name)
	s.turn.Lock()
	defer s.turn.Unlock()
	defer func() { // The slicer reads half-written code by rules of thumb, and no preview is worth the server.
		if fault := recover(); fault != nil {
			s.forget()
			slog.Debug("the slicer failed", "kernel", req.Kernel.Name, "fault", fault)
		}
	}()
	if err := work(&run{Request: req, source: s}); err != nil && !errors.Is(err, context.Canceled) {
		slog.Debug("no preview", "kernel", req.Kernel.Name, "reason", err)
	}
	p.trim(s, s.size())
}

// sourceOf returns what is kept of a kernel, and drops that of kernels which the project no longer has.
func (p *Previews) sourceOf(ws *workspace.Workspace, kernel string) *source {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = slices.DeleteFunc(p.sources, func(s *source) bool { return ws.Kernel(s.kernel) == nil })
	s := &source{kernel: kernel, patience: 5 * time.Second, slow: map[slice.Instance]bool{}}
	if i := slices.IndexFunc(p.sources, func(s *source) bool { return s.kernel == kernel }); i >= 0 {
		s = p.sources[i]
		p.sources = slices.Delete(p.sources, i, i+1)
	}
	p.sources = append(p.sources, s)
	if p.expiry == nil {
		p.expiry = time.AfterFunc(keepFor, p.Close)
	}
	p.expiry.Reset(keepFor)
	return s
}

// trim notes the size of one source, and drops the oldest until the rest fit. The latest always stays.
func (p *Previews) trim(s *source, size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.counted = size
	total := 0
	for i, s := range slices.Backward(p.sources) {
		if total += s.counted; total > maxText && i < len(p.sources)-1 {
			p.sources = slices.Delete(p.sources, 0, i+1)
			return
		}
	}
}

// Close drops all that is kept.
func (p *Previews) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources = nil
	if p.expiry != nil {
		p.expiry.Stop()
	}
}
