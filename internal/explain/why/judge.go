package why

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// judgeEdit gives the edit's verdict for one kernel. Machine code decides whether there was an
// effect; all else only says why there was none.
func (q *inquiry) judgeEdit(ctx context.Context, k *project.Kernel) (r model.KernelVerdict, err error) {
	built, err := q.build(ctx, k)
	if err != nil {
		return r, err
	}
	if built.Result.Status == engine.Missing {
		if r.Explanation = unavailable(k, built); len(q.edit.hunks) == 0 && looksLikeSource(q.path) {
			r.Explanation = q.edit.commentOnly(q.shown)
		}
		return r, nil
	}
	l, err := q.open(ctx, k, built)
	if err != nil {
		return r, err
	}
	r, earlier, err := l.compare(ctx)
	if l.Close(); err == nil && r.Verdict == model.WhyEffective {
		err = q.follow(ctx, k, built, earlier, &r.Explanation)
	}
	return r, err
}

// compare also returns the machine code of the baseline, if it has any.
func (l *lab) compare(ctx context.Context) (r model.KernelVerdict, earlier *gpubin.Binary, err error) {
	e := l.edit
	if e.after.src != nil && !reads(l.built.Result, l.path) && l.built.Result.Status == engine.Good {
		if f, found := l.shadow(l.kernel, l.scanned(l.kernel)); found {
			return model.KernelVerdict{Explanation: f}, nil, nil
		}
		if r = l.explainAll(ctx); e.before.src == nil { // Nobody knows which of its lines are new.
			r.Regions = nil
		}
		return r, nil, nil
	}
	before, err := l.compileWith(ctx, e.before.src)
	if err != nil {
		return r, nil, err
	}
	if l.built.Result.Status == engine.Failed {
		r.Explanation = l.broken(before)
		if !r.SetAside && !l.isData(l.kernel, l.built) {
			r.Regions = l.brokenRegions(r.Explanation)
		}
		return r, nil, nil
	}
	after, err := l.compileWith(ctx, e.after.src)
	if err != nil {
		return r, nil, err
	} else if after.Code == nil {
		return r, nil, fmt.Errorf("it compiles in the project, but not in kdev's mirror of it: %s", after.Failure)
	}
	if before.Code == nil {
		return l.inseparable(ctx, before, after)
	}
	deltas, alike := l.contrast(ctx, before, after)
	switch plain := !e.binary && !l.isData(l.kernel, l.built) && e.before.src != nil && e.after.src != nil; {
	case !alike:
		if r = effective(l.kernel, deltas, after.Code); len(deltas) == 0 && len(after.Code.Unread) > 0 && l.unsteady(ctx, after) {
			return r, nil, fmt.Errorf("kdev cannot read what its command writes, and that differs from run to run")
		} else if plain && !after.Unobserved { // An unknown command may write beside its output, so today's content must be its last.
			err = l.locate(ctx, &r, after)
		}
		return r, before.Code, err
	case after.Unobserved && (!plain || len(e.hunks) > 0 && !l.obeysMirror(ctx)):
		r.Explanation = unknown(model.AtPreprocessed, "the machine code of "+l.kernel.Name+" seems the same, but kdev cannot see which files its command reads",
			"compare two builds with `kdev diff "+workspace.Quote(l.kernel.Name)+"`")
	case plain:
		r = l.explainAll(ctx)
	default:
		r.Explanation = sameCode(l.kernel.Name + " was compiled with and without the change to " + l.shown + ", and gave the same machine code")
	}
	if !gpubin.Equal(before.Code, after.Code) {
		r.Evidence = append(r.Evidence, model.Evidence{Text: "the binary of " + l.kernel.Name + " changed, but only in code or data that no entry point uses"})
	}
	return r, nil, nil
}

// obeysMirror reports whether a command that kdev cannot see into reads the mirror's copy of the file.
func (l *lab) obeysMirror(ctx context.Context) bool {
	broken, err := l.compileWith(ctx, []byte("#error kdev checks that this copy is read\n"))
	return err == nil && broken.Code == nil
}

// unsteady reports whether compiling the same sources again gives other bytes.
func (l *lab) unsteady(ctx context.Context, first *sandbox.Result) bool {
	again, err := l.compileWith(ctx, l.edit.after.src)
	return err != nil || !l.alike(ctx, first, again)
}

func firstError(built *workspace.Report) model.Evidence {
	if d := model.FirstError(built.Kernel.Diagnostics); d != nil {
		return model.Evidence{File: d.File, Line: d.Line, Text: d.Message}
	}
	return model.Evidence{Text: built.Kernel.Reason}
}

// failed is the finding for a kernel that does not compile.
func failed(k *project.Kernel, built *workspace.Report) model.Explanation {
	f := model.Explanation{
		Verdict: model.WhyCompileFailed, Summary: k.Name + " does not compile", Evidence: []model.Evidence{firstError(built)},
		Fix: "mend the error; `kdev log " + workspace.Quote(k.Name) + "` has all that the compiler said",
	}
	if last := built.History.Last(); last != nil {
		f.Evidence = append(f.Evidence, model.Evidence{Text: "its last good build is from " + clock(last.Time)})
	}
	return f
}

func (l *lab) broken(before *sandbox.Result) model.Explanation {
	f := failed(l.kernel, l.built)
	switch {
	case before.Code != nil:
		f.Summary = "the edit broke " + l.kernel.Name + ", so whatever loads it still gets the last good binary"
	case l.built.Kernel.State == model.Unavailable:
		return unavailable(l.kernel, l.built)
	default:
		f.Summary, f.SetAside = l.kernel.Name+" does not compile, with or without this edit, so whatever loads it still gets the last good binary", true
	}
	return f
}

// brokenRegions blames the only region, or the one that holds the first error.
func (l *lab) brokenRegions(broken model.Explanation) (regions []model.Region) {
	for _, h := range l.edit.hunks {
		region, at := l.edit.region(h), broken.Evidence[0]
		region.Explanation = unknown(model.AtCompiled, "it cannot be judged until "+l.kernel.Name+" compiles", "")
		if len(l.edit.hunks) == 1 || at.File == l.shown && region.Line <= at.Line && at.Line <= region.EndLine {
			region.Explanation = broken
		}
		regions = append(regions, region)
	}
	return regions
}

// inseparable judges an edit without which the kernel does not compile: it mends an error, or goes with edits to other files.
func (l *lab) inseparable(ctx context.Context, before, after *sandbox.Result) (r model.KernelVerdict, earlier *gpubin.Binary, err error) {
	if l.edit.before.src == nil && filesys.Real(l.kernel.Job.Source) == l.path {
		r = effective(l.kernel, differing(nil, after.Code), after.Code)
		r.Summary = l.shown + " is a new kernel, so it " + effect(r.Functions)
		return r, nil, nil
	}
	needed := model.Evidence{Text: "with only " + l.shown + " as it was, " + l.kernel.Name + " does not compile: " + before.Failure.String()}
	changes, since := l.lastGood(), "the last good build"
	if changes == nil {
		if changes, since = l.Committed(ctx), "git's HEAD"; len(changes) == 0 {
			changes = nil
		}
	}
	if changes != nil {
		if before, err = l.Compile(ctx, changes); err != nil {
			return r, nil, err
		}
	}
	if before.Code == nil {
		r = effective(l.kernel, differing(nil, after.Code), after.Code)
		r.Summary, r.Evidence = l.kernel.Name+" compiles only with this edit", append(r.Evidence, needed)
		return r, nil, nil
	}
	files := []string{l.shown}
	for path := range changes {
		files = appendNew(files, l.w.Show(path))
	}
	slices.Sort(files)
	subject := fmt.Sprintf("the edits to %s since %s", list(files), since)
	switch deltas, alike := l.contrast(ctx, before, after); {
	case !alike:
		r = effective(l.kernel, deltas, after.Code)
		r.Summary = subject + " " + effect(r.Functions)
	case len(changes) == 1 && changes[l.path] != nil && !bytes.Equal(changes[l.path], l.edit.after.src):
		l.edit = newEdit(newText(l.path, changes[l.path]), l.edit.after)
		r.Explanation = l.explainAll(ctx).Explanation
		r.Evidence = append(r.Evidence, model.Evidence{Text: "the verdict is on " + subject})
	case len(changes) == 0:
		r.Explanation = sameCode("the edit mends " + l.kernel.Name + ", whose machine code is again that of its last good build")
		r.Fix = "nothing"
	default:
		r.Explanation = sameCode(subject + " give the same machine code")
	}
	r.Evidence = append(r.Evidence, needed)
	return r, before.Code, nil
}

// lastGood returns the changes that lead back to the latest good build from before the edit, or nil.
func (l *lab) lastGood() sandbox.Changes {
	for _, build := range slices.Backward(l.built.History.Builds) {
		inputs, known := l.w.History.Inputs(build.Inputs)
		changes := sandbox.Changes{}
		for path, blob := range inputs.Sources {
			if now, _ := digest.OfFile(path); now == blob.Sum {
				continue
			}
			if content, err := l.w.History.Text(blob); err == nil {
				changes[path] = append([]byte{}, content...)
			}
		}
		// One with today's content is older than the edit only if the edit undid another.
		if _, had := inputs.Sources[l.path]; known && (!had || changes[l.path] != nil || build.Time.Before(l.baselineSeen)) {
			return changes
		}
	}
	return nil
}

// effect words what an edit did, after its subject.
func effect(deltas []model.Delta) string {
	names := map[model.Change][]string{}
	for _, d := range deltas {
		names[d.Change] = appendNew(names[d.Change], gpubin.ShortName(d.Function))
	}
	var parts []string
	for _, change := range []model.Change{model.Changed, model.Added, model.Removed} {
		if len(names[change]) > 0 {
			parts = append(parts, string(change)+" "+list(names[change]))
		}
	}
	if len(parts) == 0 {
		return "changed the machine code"
	}
	if spills := gpubin.NewSpills(deltas); len(spills) > 0 {
		return list(parts) + " (" + strings.Join(spills, ", ") + ")"
	}
	return list(parts)
}

func effective(k *project.Kernel, deltas []model.Delta, now *gpubin.Binary) model.KernelVerdict {
	r := model.KernelVerdict{Functions: deltas}
	r.Explanation = model.Explanation{Verdict: model.WhyEffective, Summary: "the edit " + effect(r.Functions), Evidence: functionFacts(k.Name, r.Functions)}
	if note := gpubin.UnreadNote(now); note != "" {
		r.Evidence = append(r.Evidence, model.Evidence{File: k.Name, Text: note})
	} else if len(r.Functions) == 0 {
		r.Evidence = []model.Evidence{{File: k.Name, Text: "no entry point of its own changed, but other code can link to what did"}}
	}
	return r
}

// functionFacts puts the functions with new spills first.
func functionFacts(kernel string, deltas []model.Delta) (facts []model.Evidence) {
	names := gpubin.NewLabeler(deltas)
	spillsMore := gpubin.SpillsMore
	deltas = slices.Concat(slices.DeleteFunc(slices.Clone(deltas), func(d model.Delta) bool { return !spillsMore(d) }), slices.DeleteFunc(slices.Clone(deltas), spillsMore))
	for _, d := range deltas[:min(len(deltas), maxFacts)] {
		text := names.Pair(cmp.Or(d.Before, &d.Function).Name, d.Name) + " " + string(d.Change)
		facts = appendNew(facts, model.Evidence{File: kernel, Text: strings.Join(append([]string{text}, gpubin.Moves(d)...), ", ")})
	}
	if more := len(deltas) - maxFacts; more > 0 {
		facts = append(facts, model.Evidence{File: kernel, Text: fmt.Sprintf("and %d more", more)})
	}
	return facts
}

// explainAll words an edit that left the machine code alone.
func (l *lab) explainAll(ctx context.Context) (r model.KernelVerdict) {
	if len(l.edit.hunks) == 0 {
		return model.KernelVerdict{Explanation: l.edit.commentOnly(l.shown)}
	}
	var findings []model.Explanation
	for _, h := range l.edit.hunks {
		region := l.edit.region(h)
		region.Explanation = l.explainHunk(ctx, h)
		r.Regions, findings = append(r.Regions, region), append(findings, region.Explanation)
	}
	r.Explanation = furthest(findings)
	return r
}

// setAsideMoved leaves the edit only the functions that differ from unmoved, which has the old text at today's line numbers.
func (l *lab) setAsideMoved(ctx context.Context, r *model.KernelVerdict, unmoved, after *sandbox.Result) {
	edited, _ := l.contrast(ctx, unmoved, after)
	var own []model.Delta
	var moved []string
	for _, d := range r.Functions {
		if d.Change != model.Changed || slices.ContainsFunc(edited, func(e model.Delta) bool { return e.Symbol == d.Symbol }) {
			own = append(own, d)
		} else {
			moved = appendNew(moved, gpubin.ShortName(d.Function))
		}
	}
	if len(moved) > 0 {
		*r = effective(l.kernel, own, after.Code)
		r.Evidence = append(r.Evidence, model.Evidence{File: l.kernel.Name, Text: "in " + list(moved) + " only a line number moved, which `assert` or `__LINE__` puts in the code"})
	}
}

// locate finds the regions that changed the machine code, by taking each back alone.
func (l *lab) locate(ctx context.Context, r *model.KernelVerdict, after *sandbox.Result) error {
	e := l.edit
	if e.movesLines() {
		unmoved, err := l.compileWith(ctx, e.undo(e.hunks...))
		if err != nil {
			return err
		}
		if l.alike(ctx, unmoved, after) {
			own := l.explainAll(ctx)
			r.Regions, r.Summary = own.Regions, r.Summary+", but only by moving lines: `__LINE__` or `assert` puts their numbers in the code"
			r.Evidence, r.Fix = append(r.Evidence, model.Evidence{Text: "apart from that, " + own.Summary}), own.Fix
			return nil
		}
		if unmoved.Code != nil {
			l.setAsideMoved(ctx, r, unmoved, after)
		}
	}
	for i, h := range e.hunks {
		region := e.region(h)
		region.Explanation = unknown(model.AtChanged, "there was no time to compile this region alone", "ask again with --all")
		if len(e.hunks) == 1 {
			region.Explanation = r.Explanation
		} else if l.opts.All || i < maxTrials && !l.hurried(patience) {
			without, err := l.compileWith(ctx, e.undo(h))
			if err != nil {
				return err
			}
			switch deltas, alike := l.contrast(ctx, without, after); {
			case alike:
				region.Explanation = l.explainHunk(ctx, h)
			case without.Code != nil:
				region.Explanation = effective(l.kernel, deltas, after.Code).Explanation
			default:
				region.Explanation = unknown(model.AtCompiled, "it cannot be judged alone, because the rest of the edit does not compile without it", "")
			}
		}
		r.Regions = append(r.Regions, region)
	}
	return nil
}
