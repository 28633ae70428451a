package query

import (
	"context"
	"fmt"
	"os"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/rebuild"
)

// sourceOf asks how one kernel's compiler sees a file, and which instructions each line gives.
func (s *Service) sourceOf(path string, k *model.Kernel) question[*model.Source] {
	kernels := []*model.Kernel{k}
	return s.sources.question(path+"\x00"+k.Name, versionOf(path, kernels), func(ctx context.Context) (*model.Source, error) {
		defer s.recheck(kernels)
		return why.View(ctx, s.loop.Workspace(), path, k.Name)
	})
}

// skippedIn asks which lines of a file none of some kernels compiles.
func (s *Service) skippedIn(path string, kernels []*model.Kernel) question[[]model.Skipped] {
	return s.skipped.question(path, versionOf(path, kernels), func(ctx context.Context) ([]model.Skipped, error) {
		return why.Skipped(ctx, s.loop.Workspace(), path, namesOf(kernels))
	})
}

// whyLine asks what a line gives in some kernels, or why it gives nothing. No kernels means all.
func (s *Service) whyLine(path string, line int, kernels []*model.Kernel) question[*model.WhyReport] {
	options := why.Options{Kernels: namesOf(kernels)}
	return s.reports.question(fmt.Sprintf("%s\x00%d%q", path, line, options.Kernels), versionOf(path, kernels), func(ctx context.Context) (*model.WhyReport, error) {
		defer s.recheck(kernels)
		return why.Line(ctx, s.loop.Workspace(), path, line, options)
	})
}

// whyEdit asks what the last edit of a file did. reached are the kernels that read it.
func (s *Service) whyEdit(path string, reached []*model.Kernel, snapshot *model.Snapshot) question[*model.WhyReport] {
	return s.reports.question(path, versionOf(path, reached, deliveryOf(snapshot)), func(ctx context.Context) (*model.WhyReport, error) {
		return why.LastEdit(ctx, s.loop.Workspace(), path, why.Options{})
	})
}

// storedTimes asks for the stored times of a kernel's functions, where they still have the code that was timed. It replays nothing.
func (s *Service) storedTimes(k *model.Kernel, series []model.TimeSeries) question[[]model.Timing] {
	var stored []string
	for _, one := range series {
		for _, b := range one.Builds {
			stored = append(stored, b.Code, b.Time.String())
		}
	}
	ws := s.loop.Workspace()
	return s.timings.question(k.Name, versionOf(ws.Abs(k.Source), []*model.Kernel{k}, stored...), func(ctx context.Context) ([]model.Timing, error) {
		if configured := ws.Kernel(k.Name); configured != nil {
			return live.NewJudge(ws, live.Follow).Times(ctx, configured), nil
		}
		return nil, nil
	})
}

// recheck has the loop look again at those kernels that were stale, since a question builds what it needs.
func (s *Service) recheck(kernels []*model.Kernel) {
	stale := namesOf(lists.Keep(kernels, func(k *model.Kernel) bool { return k.State == model.Stale }))
	if len(stale) > 0 {
		// These fail only if the kernel has gone, or kdev is stopping.
		_ = s.loop.Go(func(ctx context.Context) { _, _ = s.loop.Sync(ctx, rebuild.Query{Kernels: stale}) })
	}
}

// versionOf changes when a file does, or anything else that some kernels read.
func versionOf(path string, kernels []*model.Kernel, more ...string) version {
	more = append(more, stampOf(path))
	for _, k := range kernels {
		more = append(more, k.Name, string(k.State), k.Inputs.String())
		if !hasResult(k) {
			more = append(more, fmt.Sprint(k.Save), k.Reason)
		}
	}
	return version{text: digest.OfFields(more...).String()}
}

// deliveryOf changes when something does that a verdict of why rests on, besides the sources:
// a generator, a file that the program loads, or the code that a process runs.
func deliveryOf(s *model.Snapshot) string {
	facts := []string{fmt.Sprint(s.Findings, s.Generators)}
	for _, p := range s.Processes {
		for _, f := range p.Functions {
			facts = append(facts, fmt.Sprint(p.PID, p.Running, f.Kernel, f.Symbol, f.Verdict))
		}
	}
	return digest.OfFields(facts...).String()
}

// stampOf changes when a file does.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// hasResult reports whether a kernel's diagnostics and functions are those of the last saves that the loop has seen.
func hasResult(k *model.Kernel) bool { return k.State == model.Fresh || k.State == model.Failed }

func namesOf(kernels []*model.Kernel) []string {
	return lists.Map(kernels, func(k *model.Kernel) string { return k.Name })
}
