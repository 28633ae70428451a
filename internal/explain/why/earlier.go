package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// olderContent returns what the file held before its uncommitted edits. Without git, that is the last content with
// other tokens than the baseline. It is nil if there is none.
func (q *question) olderContent(ctx context.Context) (content []byte, isHead bool) {
	if content, _ := baseline.FileAt(ctx, baseline.Head, q.path); content != nil {
		return content, true
	}
	for _, v := range slices.Backward(q.w.History.Versions(q.path)) {
		text, err := q.w.History.Text(v.Text)
		if err == nil && v.Seen.Before(q.baselineSeen) && len(syntax.NewEdit(syntax.Parse(q.path, text), q.edit.Before).Hunks) > 0 {
			return text, false
		}
	}
	return nil, false
}

// noteEarlierEdit keeps a harmless save from hiding an earlier edit that had no effect.
func (q *question) noteEarlierEdit(ctx context.Context, r *model.WhyReport, kernels []*project.Kernel) error {
	if r.Baseline == nil || r.Baseline.From != model.FromHistory || r.Verdict != model.WhyCommentOnly && r.Verdict != model.WhySameCode {
		return nil
	}
	older, isHead := q.olderContent(ctx)
	isEarlier := func(region model.Region) bool {
		return !slices.ContainsFunc(q.edit.Hunks, func(h syntax.Hunk) bool {
			own := q.edit.Region(h)
			return own.Line <= region.EndLine && region.Line <= own.EndLine
		})
	}
	whole := syntax.NewEdit(syntax.Parse(q.path, older), q.edit.After)
	if older == nil || !slices.ContainsFunc(whole.Hunks, func(h syntax.Hunk) bool { return isEarlier(whole.Region(h)) }) {
		return nil
	}
	if q.opts.Early != nil {
		q.opts.Early(r)
	}
	inner, earlier := q.about(q.path), &model.WhyReport{}
	inner.opts.Early, inner.opts.SameCode = nil, nil
	if err := inner.explainChange(ctx, earlier, older, q.edit.After.Src, kernels, nil); err != nil {
		return err
	}
	subject := "an earlier edit"
	if isHead {
		subject = "an earlier, uncommitted edit"
		defer func() {
			r.Evidence = append(r.Evidence, model.Evidence{Text: "`kdev why " + workspace.Quote(q.shown) + " --since HEAD` judges all the uncommitted edits"})
		}()
	}
	lost := slices.DeleteFunc(earlier.Regions, func(region model.Region) bool {
		return !isEarlier(region) || !region.Verdict.HadNoEffect() || region.Verdict == model.WhyCommentOnly || region.Verdict == model.WhyHostOnly
	})
	switch {
	case earlier.Verdict.Rank() > model.WhyEffective.Rank():
		r.Summary, r.Fix = fmt.Sprintf("%s; but %s is %s: %s", r.Summary, subject, earlier.Verdict, earlier.Summary), earlier.Fix
		r.Evidence = lists.AppendNew(r.Evidence, earlier.Evidence...)
	case len(lost) > 0:
		r.Summary, r.Fix = fmt.Sprintf("%s; but %s had no effect (%s): %s", r.Summary, subject, lost[0].Verdict, lost[0].Summary), lost[0].Fix
		for _, region := range lists.First(lost, maxFacts) {
			r.Evidence = append(r.Evidence, model.Evidence{File: q.shown, Line: region.Line, Text: fmt.Sprintf("earlier, %s: %s", describeChange(region), region.Verdict)})
			r.Evidence = lists.AppendNew(r.Evidence, region.Evidence...)
		}
	default:
		r.Evidence = append(r.Evidence, model.Evidence{Text: fmt.Sprintf("%s is %s: %s", subject, earlier.Verdict, earlier.Summary)})
	}
	r.Evidence = lists.AppendNew(r.Evidence, guessedFlags(kernels)...)
	return nil
}
