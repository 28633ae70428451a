// Package query holds the questions that the page and the editors put to a running server.
// Those that need a compiler are worked out in the background, once for all who ask, so no caller waits for one.
// Paths in arguments are absolute and real.
package query

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/rebuild"
)

// Service answers questions about one loop's project. It is safe for concurrent use.
type Service struct {
	loop *rebuild.Loop

	sources Memo[digest.Sum, *model.Source]
	skipped Memo[digest.Sum, []model.Skipped]
	reports Memo[digest.Sum, *model.WhyReport]
	times   Memo[digest.Sum, []model.Timing]

	mu       sync.Mutex
	answered chan struct{} // closed, and replaced, when some work ends
}

// New starts nothing until it is asked.
func New(loop *rebuild.Loop) *Service { return &Service{loop: loop, answered: make(chan struct{})} }

// Go makes the service a Runner that tells Answered.
func (s *Service) Go(work func(context.Context)) error {
	return s.loop.Go(func(ctx context.Context) {
		work(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		close(s.answered)
		s.answered = make(chan struct{})
	})
}

// Answered returns a channel that is closed when the next pending answer is ready.
func (s *Service) Answered() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answered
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

// Source asks how one kernel's compiler sees a file, and which instructions each line gives.
func (s *Service) Source(path string, k *model.Kernel) Question[digest.Sum, *model.Source] {
	kernels := []*model.Kernel{k}
	return s.sources.Question(s, path+"\x00"+k.Name, versionOf(path, kernels), func(ctx context.Context) (*model.Source, error) {
		defer s.recheck(kernels)
		return why.View(ctx, s.loop.Workspace(), path, k.Name)
	})
}

// Skipped asks which lines of a file none of some kernels compiles.
func (s *Service) Skipped(path string, kernels []*model.Kernel) Question[digest.Sum, []model.Skipped] {
	return s.skipped.Question(s, path, versionOf(path, kernels), func(ctx context.Context) ([]model.Skipped, error) {
		return why.Skipped(ctx, s.loop.Workspace(), path, namesOf(kernels))
	})
}

// Line asks what a line gives in some kernels, or why it gives nothing. No kernels means all.
func (s *Service) Line(path string, line int, kernels []*model.Kernel) Question[digest.Sum, *model.WhyReport] {
	options := why.Options{Kernels: namesOf(kernels)}
	return s.reports.Question(s, fmt.Sprintf("%s\x00%d%q", path, line, options.Kernels), versionOf(path, kernels), func(ctx context.Context) (*model.WhyReport, error) {
		defer s.recheck(kernels)
		return why.Line(ctx, s.loop.Workspace(), path, line, options)
	})
}

// Edit asks what the last edit of a file did. reached are the kernels that read it, and news is
// whatever else should have the edit judged again when it changes.
func (s *Service) Edit(path string, reached []*model.Kernel, news string) Question[digest.Sum, *model.WhyReport] {
	return s.reports.Question(s, path, versionOf(path, reached, news), func(ctx context.Context) (*model.WhyReport, error) {
		return why.LastEdit(ctx, s.loop.Workspace(), path, why.Options{})
	})
}

// Times asks for the stored times of a kernel's functions, where they still have the code that was timed. It replays nothing.
func (s *Service) Times(k *model.Kernel, series []model.TimeSeries) Question[digest.Sum, []model.Timing] {
	var stored []string
	for _, one := range series {
		for _, b := range one.Builds {
			stored = append(stored, b.Code, b.Time.String())
		}
	}
	ws := s.loop.Workspace()
	return s.times.Question(s, k.Name, versionOf(ws.Abs(k.Source), []*model.Kernel{k}, stored...), func(ctx context.Context) ([]model.Timing, error) {
		if configured := ws.Kernel(k.Name); configured != nil {
			return live.NewJudge(ws, live.Follow).Times(ctx, configured), nil
		}
		return nil, nil
	})
}

// recheck has the loop look again at those kernels that were stale, since a question builds what it needs.
func (s *Service) recheck(kernels []*model.Kernel) {
	var stale []string
	for _, k := range kernels {
		if k.State == model.Stale {
			stale = append(stale, k.Name)
		}
	}
	if len(stale) > 0 {
		// These fail only if the kernel has gone, or kdev is stopping.
		_ = s.loop.Go(func(ctx context.Context) { _, _ = s.loop.Sync(ctx, rebuild.Query{Kernels: stale}) })
	}
}

// versionOf changes when a file does, or anything else that some kernels read.
func versionOf(path string, kernels []*model.Kernel, more ...string) digest.Sum {
	if info, err := os.Stat(path); err == nil {
		more = append(more, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	}
	for _, k := range kernels {
		more = append(more, k.Name, string(k.State), k.Inputs.String())
		if !hasResult(k) {
			more = append(more, fmt.Sprint(k.Save), k.Reason)
		}
	}
	return digest.OfFields(more...)
}

// hasResult reports whether a kernel's diagnostics and functions are those of the last saves that the loop has seen.
func hasResult(k *model.Kernel) bool { return k.State == model.Fresh || k.State == model.Failed }

func namesOf(kernels []*model.Kernel) (names []string) {
	for _, k := range kernels {
		names = append(names, k.Name)
	}
	return names
}
