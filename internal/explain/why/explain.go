package why

import (
	"context"
	"sort"

	"github.com/kdev-tools/kdev/internal/model"
)

func sameCode(summary string, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{
		Verdict: model.WhySameCode, Summary: summary, Evidence: evidence, Live: true,
		Fix: "nothing, if you meant only to tidy; otherwise check that the value is used, since the compiler folded or dropped the difference",
	}
}

// explainHunk says why a hunk, which is known to leave the machine code alone, does so.
func (x *experiment) explainHunk(ctx context.Context, h hunk) model.Explanation {
	e := x.edit
	was, is := e.before.tokensOf(h.units.Start, h.units.End), e.after.tokensOf(h.units.ReplStart, h.units.ReplEnd)
	if h.units.End-h.units.Start == 1 && h.units.ReplEnd-h.units.ReplStart == 1 {
		old, now := &e.before.units[h.units.Start], &e.after.units[h.units.ReplStart]
		if old.directive == now.directive && !now.conditional() && e.before.macro(old) == e.after.macro(now) {
			was = span{} // The line was edited in place, so the old one shared the fate of the new.
		}
	}
	var findings []model.Explanation
	for _, side := range []struct {
		*text
		lines, changed span
	}{{e.after, is, h.added}, {e.before, was, h.removed}} {
		if side.lines.empty() {
			continue
		}
		s, err := x.survey(ctx, side.text)
		if err != nil {
			return sameCode("the edit gave the same machine code", model.Evidence{Text: "kdev cannot say more: " + x.w.Explain(err)})
		}
		if side.changed.empty() {
			at := max(side.changed.first-1, side.lines.first)
			side.changed = span{at, at + 1}
		}
		findings = append(findings, s.explain(ctx, side.changed))
		if furthest(findings).Live {
			break
		}
	}
	f := furthest(findings)
	if f.Verdict == model.WhySameCode || f.Verdict == model.WhyHostOnly || f.Verdict == model.WhyUnusedCode {
		noteOverriddenDefault(&f, e, h, x.searchFor(x.kernel))
	}
	if f.Verdict == model.WhyHostOnly && !h.added.empty() {
		x.searchFor(x.kernel).noteLaunchReached(&f, site{e.after, h.added.first})
	}
	return f
}

// explain says how far some tokens of the subject get.
func (s *survey) explain(ctx context.Context, tokens span) model.Explanation {
	t := s.subject
	var findings []model.Explanation
	// A condition counts only if nothing else was edited: the lines under it say more.
	onlyConditions, taken := true, false
	for i := max(sort.SearchInts(t.sites, tokens.first+1)-1, 0); t.sites[i] < tokens.end; i++ {
		at := site{t, t.sites[i]}
		switch u := at.unit(); {
		case u.opens != nil && s.state(t.inside(u.opens)) != model.LineActive:
			if onlyConditions {
				findings = append(findings, s.skipped(at, u.opens))
			}
		case u.opens != nil:
			taken = true
		case u.closes():
		default:
			if onlyConditions {
				findings, onlyConditions = nil, false
			}
			f := s.place(ctx, at)
			if f.Live {
				return f
			}
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 || onlyConditions && taken {
		return s.compiled(t.siteOf(tokens.first))
	}
	return furthest(findings)
}

// compiled is the finding for a site that may take part in an entry point.
func (s *survey) compiled(at site, evidence ...model.Evidence) model.Explanation {
	return sameCode(s.where(at)+" was compiled, and gave the same machine code as before", evidence...)
}

// place says how far the code or directive at a site gets.
func (s *survey) place(ctx context.Context, at site) model.Explanation {
	u := at.unit()
	switch {
	case s.state(at) != model.LineActive:
		return s.skipped(at, u.branch)
	case u.directive == "define" && at.macro(u) != "":
		return s.definition(ctx, at)
	case u.directive == "" || u.directive == "pragma":
		return s.usage(ctx, at)
	}
	return s.compiled(at)
}
