package why

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Skipped returns the runs of a file's lines that no pass of some kernels reads, for the device or the host.
// It runs only preprocessors, and stops at the first kernel that leaves no such line.
// If it cannot tell for a kernel that it needs, that is an error.
func Skipped(ctx context.Context, w *workspace.Workspace, path string, kernels []string) ([]model.Skipped, error) {
	q, t, err := openText(w, path, Options{Kernels: kernels})
	if err != nil {
		return nil, err
	}
	var lines []int
	for i := range model.SplitLines(t.Src) {
		lines = append(lines, i+1)
	}
	var first *survey
	for _, name := range kernels {
		s, closeSurvey, err := q.surveyWithoutBuilding(ctx, w.Kernel(name), t)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = s
			defer closeSurvey()
		} else {
			closeSurvey()
		}
		if lines = slices.DeleteFunc(lines, func(line int) bool { return s.stateOfLine(line) != model.LineInactive }); len(lines) == 0 {
			return nil, nil
		}
	}
	var runs []model.Skipped
	for _, line := range lines {
		if len(runs) == 0 || runs[len(runs)-1].EndLine != line-1 {
			runs = append(runs, model.Skipped{LineRange: model.LineRange{Line: line}})
		}
		run := &runs[len(runs)-1]
		if tokens := t.TokensAt(line); run.Cause == "" && !tokens.IsEmpty() {
			at := t.SiteOf(tokens.First)
			run.Cause = first.skipped(at, at.Unit().Branch).Summary
		}
		run.EndLine = line
	}
	return slices.DeleteFunc(runs, func(run model.Skipped) bool { return run.Cause == "" }), nil
}

func (q *question) surveyWithoutBuilding(ctx context.Context, k *project.Kernel, t *syntax.File) (s *survey, closeSurvey func(), err error) {
	known := q.check(k)
	if known.Result.Status == engine.Missing { // No record says what the passes rest on, so they must not be cached.
		known.Result = &engine.Result{Status: engine.Missing, Incomplete: true}
	}
	x, err := q.open(ctx, k, known)
	if err != nil {
		return nil, nil, err
	}
	if s, err = x.survey(ctx, t); err != nil {
		x.Close()
	}
	return s, x.Close, err
}

// stateOfLine gives a line without tokens the fate of the place before the next one.
func (s *survey) stateOfLine(line int) model.LineState {
	tokens := s.subject.TokensAt(line)
	if tokens.IsEmpty() {
		return s.state(s.subject.SiteOf(tokens.First))
	}
	return s.lineState(s.subject.SiteOf(tokens.First))
}
