package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// explainAll words an edit that left the machine code alone.
func (x *experiment) explainAll(ctx context.Context) (r model.KernelVerdict) {
	if len(x.edit.Hunks) == 0 {
		return model.KernelVerdict{Explanation: commentOnly(x.edit, x.shown)}
	}
	var findings []model.Explanation
	for _, h := range x.edit.Hunks {
		region := x.edit.Region(h)
		region.Explanation = x.explainHunk(ctx, h)
		r.Regions, findings = append(r.Regions, region), append(findings, region.Explanation)
	}
	r.Explanation = furthest(findings)
	return r
}

// setAsideMoved leaves the edit only the functions that differ from unmoved, which has the old text at today's line numbers.
func (x *experiment) setAsideMoved(ctx context.Context, r *model.KernelVerdict, unmoved, after *sandbox.Result) {
	edited, _ := x.compareCode(ctx, unmoved, after)
	var own []model.Delta
	var moved []string
	for _, d := range r.Functions {
		if d.Change != model.Changed || slices.ContainsFunc(edited, func(e model.Delta) bool { return e.Symbol == d.Symbol }) {
			own = append(own, d)
		} else {
			moved = lists.AppendNew(moved, gpubin.ShortName(d.Function))
		}
	}
	if len(moved) > 0 {
		*r = effective(x.kernel, own, after.Code)
		r.Evidence = append(r.Evidence, model.Evidence{File: x.kernel.Name, Text: "in " + list(moved) + " only a line number moved, which `assert` or `__LINE__` puts in the code"})
	}
}

// attributeRegions finds the regions that changed the machine code, by taking each back alone.
func (x *experiment) attributeRegions(ctx context.Context, r *model.KernelVerdict) error {
	e, moves := x.edit, x.mayMoveLineNumbers()
	var after *sandbox.Result
	if moves || len(e.Hunks) > 1 {
		var err error
		if after, err = x.compileToday(ctx); err != nil {
			return err
		}
	}
	if moves {
		unmoved, err := x.compileWith(ctx, e.Undo(e.Hunks...))
		if err != nil {
			return err
		}
		if x.alike(ctx, unmoved, after) {
			own := x.explainAll(ctx)
			r.Regions, r.Summary = own.Regions, r.Summary+", but only by moving lines: `__LINE__` or `assert` puts their numbers in the code"
			r.Evidence, r.Fix = append(r.Evidence, model.Evidence{Text: "apart from that, " + own.Summary}), own.Fix
			return nil
		}
		if unmoved.Code != nil {
			x.setAsideMoved(ctx, r, unmoved, after)
		}
	}
	for i, h := range e.Hunks {
		region := e.Region(h)
		region.Explanation = unknown(model.AtChanged, "there was no time to compile this region alone", "ask again with --all")
		if len(e.Hunks) == 1 {
			region.Explanation = r.Explanation
		} else if x.opts.All || i < maxRegionCompiles && !x.outOfTime(verdictBudget) {
			without, err := x.compileWith(ctx, e.Undo(h))
			if err != nil {
				return err
			}
			switch deltas, alike := x.compareCode(ctx, without, after); {
			case alike:
				region.Explanation = x.explainHunk(ctx, h)
			case without.Code != nil:
				region.Explanation = effective(x.kernel, deltas, after.Code).Explanation
			default:
				region.Explanation = unknown(model.AtCompiled, "it cannot be judged alone, because the rest of the edit does not compile without it", "")
			}
		}
		r.Regions = append(r.Regions, region)
	}
	return nil
}

// mergeRegions gives each region its highest verdict in any kernel.
func (q *question) mergeRegions(r *model.WhyReport, kernels []model.KernelVerdict) {
	for _, k := range kernels {
		for i, region := range k.Regions {
			if i == len(r.Regions) {
				r.Regions = append(r.Regions, region)
			} else if region.Verdict.Rank() > r.Regions[i].Verdict.Rank() {
				r.Regions[i] = region
			}
		}
	}
	idle := 0
	for i, region := range r.Regions {
		if i < maxFacts {
			r.Evidence = slices.Insert(r.Evidence, i, model.Evidence{File: q.shown, Line: region.Line, Text: describeChange(region)})
		}
		if region.Verdict.HadNoEffect() {
			idle++
		}
	}
	where := ""
	if slices.ContainsFunc(r.Regions, func(region model.Region) bool { return region.Verdict == model.WhyHostOnly }) {
		where = " on the GPU code"
	}
	if idle > 0 && idle < len(r.Regions) && r.Verdict.Rank() >= model.WhyEffective.Rank() {
		r.Summary += fmt.Sprintf("; %d of its %s had no effect%s", idle, model.Plural(len(r.Regions), "region"), where)
	} else if idle > 1 && idle == len(r.Regions) && r.Verdict.HadNoEffect() {
		r.Summary += "; the rest of the edit had no effect" + where + " either"
	}
	if len(r.Regions) > 0 || r.Verdict == model.WhyCommentOnly {
		r.Regions = append(r.Regions, q.cosmeticRegions()...)
		slices.SortStableFunc(r.Regions, func(a, b model.Region) int { return cmp.Compare(a.Line, b.Line) })
	}
}

// describeChange words a region's edit on one line, which starts shortly before the first difference.
func describeChange(r model.Region) string {
	const lead = 6 // words
	before, after := strings.Fields(strings.Join(r.Before, " ")), strings.Fields(strings.Join(r.After, " "))
	shared := 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	join := func(words []string) string {
		if shared > lead+1 {
			words = slices.Concat([]string{"…"}, words[shared-lead:])
		}
		return quoted(shorten(strings.Join(words, " ")))
	}
	switch {
	case slices.Equal(before, after):
		return "its spacing changed"
	case len(before) == 0:
		return join(after) + " was added"
	case len(after) == 0:
		return join(before) + " was removed"
	}
	return join(before) + " became " + join(after)
}

// brokenRegions blames the only region, or the one that holds the first error.
func (x *experiment) brokenRegions(broken model.Explanation) (regions []model.Region) {
	for _, h := range x.edit.Hunks {
		region, at := x.edit.Region(h), broken.Evidence[0]
		region.Explanation = unknown(model.AtCompiled, "it cannot be judged until "+x.kernel.Name+" compiles", "")
		if len(x.edit.Hunks) == 1 || at.File == x.shown && region.Line <= at.Line && at.Line <= region.EndLine {
			region.Explanation = broken
		}
		regions = append(regions, region)
	}
	return regions
}

func (q *question) cosmeticRegions() []model.Region {
	regions := slices.Clone(q.edit.Cosmetic)
	for i := range regions {
		regions[i].Explanation = model.Explanation{Verdict: model.WhyCommentOnly, Summary: "only comments or spacing changed", Evidence: []model.Evidence{}}
	}
	return regions
}
