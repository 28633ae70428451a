package why

import (
	"context"
	"sort"

	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// explainHunk says why a hunk, which is known to leave the machine code alone, does so.
func (x *experiment) explainHunk(ctx context.Context, h syntax.Hunk) model.Explanation {
	e := x.edit
	was, is := e.Before.TokensOfUnits(h.Units.Start, h.Units.End), e.After.TokensOfUnits(h.Units.ReplStart, h.Units.ReplEnd)
	if h.Units.End-h.Units.Start == 1 && h.Units.ReplEnd-h.Units.ReplStart == 1 {
		old, now := &e.Before.Units[h.Units.Start], &e.After.Units[h.Units.ReplStart]
		if old.Directive == now.Directive && !now.IsConditional() && e.Before.Macro(old) == e.After.Macro(now) {
			was = syntax.Span{} // The line was edited in place, so the old one shared the fate of the new.
		}
	}
	var findings []model.Explanation
	for _, side := range []struct {
		*syntax.File
		lines, changed syntax.Span
	}{{e.After, is, h.Added}, {e.Before, was, h.Removed}} {
		if side.lines.IsEmpty() {
			continue
		}
		s, err := x.survey(ctx, side.File)
		if err != nil {
			return sameCode("the edit gave the same machine code", model.Evidence{Text: "kdev cannot say more: " + x.w.Explain(err)})
		}
		if side.changed.IsEmpty() {
			at := max(side.changed.First-1, side.lines.First)
			side.changed = syntax.Span{First: at, End: at + 1}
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
	if f.Verdict == model.WhyHostOnly && !h.Added.IsEmpty() {
		x.searchFor(x.kernel).noteLaunchReached(&f, e.After.At(h.Added.First))
	}
	return f
}

// explain says how far some tokens of the subject get.
func (s *survey) explain(ctx context.Context, tokens syntax.Span) model.Explanation {
	t := s.subject
	var findings []model.Explanation
	// A condition counts only if nothing else was edited: the lines under it say more.
	onlyConditions, taken := true, false
	for i := max(sort.SearchInts(t.Sites, tokens.First+1)-1, 0); t.Sites[i] < tokens.End; i++ {
		at := t.At(t.Sites[i])
		switch u := at.Unit(); {
		case u.Opens != nil && s.state(t.Inside(u.Opens)) != model.LineActive:
			if onlyConditions {
				findings = append(findings, s.skipped(at, u.Opens))
			}
		case u.Opens != nil:
			taken = true
		case u.Closes():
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
		return s.compiled(t.SiteOf(tokens.First))
	}
	return furthest(findings)
}

// compiled is the finding for a site that may take part in an entry point.
func (s *survey) compiled(at syntax.Site, evidence ...model.Evidence) model.Explanation {
	return sameCode(s.where(at)+" was compiled, and gave the same machine code as before", evidence...)
}

// place says how far the code or directive at a site gets.
func (s *survey) place(ctx context.Context, at syntax.Site) model.Explanation {
	u := at.Unit()
	switch {
	case s.state(at) != model.LineActive:
		return s.skipped(at, u.Branch)
	case u.Directive == "define" && at.Macro(u) != "":
		return s.definition(ctx, at)
	case u.Directive == "" || u.Directive == "pragma":
		return s.usage(ctx, at)
	}
	return s.compiled(at)
}
