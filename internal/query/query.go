// Package query answers what the terminal, the page and the editors ask of a project, in plain types.
//
// [Service.Page] gathers what one address of the dashboard shows, and [Editor.Annotate] what one editor does. Neither waits
// for a compiler: a slow part is worked out in the background, once for all who ask, and is pending until then.
// Paths in arguments are absolute and real.
package query

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/notify"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// Service answers questions about one loop's project. It is safe for concurrent use.
type Service struct {
	loop *rebuild.Loop
	// edits counts the actions that changed something which no snapshot holds: a mark, or the cache.
	edits    atomic.Int64
	answered notify.Latest[struct{}]

	// Pages and editors share these.
	sources memo[*model.Source]
	reports memo[*model.WhyReport]
	// Only editors ask these,
	skipped memo[[]model.Skipped]
	timings memo[[]model.Timing]
	// and only pages these.
	logs     memo[*view.Log]
	pasts    memo[*view.Past]
	includes memo[*view.Includes]
	diffs    memo[*model.BuildDiff]
	codes    memo[*view.CodeText]
	texts    memo[[]view.Line]
	inputs   memo[[]view.Input]
	trees    memo[*view.Tree]
	series   memo[[]model.TimeSeries]
	stats    memo[*view.CacheStats]
}

// New starts nothing until it is asked.
func New(loop *rebuild.Loop) *Service { return &Service{loop: loop} }

// run is a runner that tells Answered.
func (s *Service) run(work func(context.Context)) error {
	return s.loop.Go(func(ctx context.Context) {
		work(ctx)
		s.answered.Store(struct{}{})
	})
}

// Answered returns a channel that is closed when the next pending answer is ready.
func (s *Service) Answered() <-chan struct{} {
	_, next := s.answered.Load()
	return next
}

// IsUnknownName reports whether an error is that the project has no such kernel or build.
func IsUnknownName(err error) bool {
	_, unknown := errors.AsType[*workspace.NoMatchError](err)
	return unknown
}

// Log returns a kernel's compiler output: so far while it compiles, and else of its latest result, which is read from the cache.
func (s *Service) Log(name string) (model.Log, error) {
	log, err := s.loop.LiveLog(name)
	ws := s.loop.Workspace()
	if k := ws.Kernel(name); err == nil && !log.Live && k != nil {
		log.Text = ws.Results().Log(k, ws.Builder().Check(ws.Engine.NewChecker(), k))
	}
	return log, err
}
