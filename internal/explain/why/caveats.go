package why

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// searchFor searches the sources around a kernel.
func (q *question) searchFor(k *project.Kernel) launchSearch {
	own := q.ownFiles(k)
	others := sync.OnceValue(func() []string { return q.otherFiles(own) })
	return launchSearch{
		own: func(needle string) []*syntax.File { return q.textsWith(own, needle) }, others: func(needle string) []*syntax.File { return q.textsWith(others(), needle) },
		show: q.w.Show,
	}
}

// addCaveats says what may keep an edit that changed the machine code from changing what the program does.
func (q *question) addCaveats(ctx context.Context, r *model.WhyReport) {
	changed := lists.Keep(r.Kernels, func(k model.KernelVerdict) bool { return changedMachineCode(k.Verdict) })
	if !changedMachineCode(r.Verdict) || len(changed) == 0 || q.edit == nil {
		return
	}
	k, caveats := q.w.Kernel(changed[0].Name), r.Explanation
	search := q.searchFor(k)
	for _, h := range lists.First(q.edit.Hunks, maxRegionCompiles) {
		noteOverriddenDefault(&caveats, q.edit, h, search)
		noteHostOverride(&caveats, q.edit, h, search)
	}
	q.noteRivalDefinitions(ctx, &caveats, changed)
	// Functions of several sources are too many to follow, and one of them is likely to run.
	if !slices.ContainsFunc(changed, func(other model.KernelVerdict) bool { return q.w.Kernel(other.Name).Source != k.Source }) {
		var names []string
		for _, variant := range changed {
			names = lists.AppendNew(names, entryNames(variant.Functions)...)
		}
		search.noteLaunches(&caveats, names, entryNames(q.check(k).Kernel.Functions))
	}
	if r.Verdict != model.WhyEffective && caveats.Fix != r.Fix { // The old file must go too.
		caveats.Evidence, caveats.Fix = append(caveats.Evidence, model.Evidence{Text: "beside the fix below, " + caveats.Fix}), r.Fix
	}
	r.Explanation = caveats
}

func changedMachineCode(v model.Verdict) bool {
	return v.Rank() >= model.WhyEffective.Rank() && v.Rank() < model.WhyGeneratedFile.Rank()
}

// noteRivalDefinitions warns of an edited device function that a relocatable kernel without the edit defines too.
// The device link keeps one of the two, without a word.
func (q *question) noteRivalDefinitions(ctx context.Context, f *model.Explanation, changed []model.KernelVerdict) {
	k := q.w.Kernel(changed[0].Name)
	if !k.Job.Relocatable {
		return
	}
	shortName := func(s model.Symbol) string { return gpubin.ShortName(model.Function{Name: s.Name, Symbol: s.Mangled}) }
	suspects := suspectsOf(q.edit)
	edited := lists.Keep(q.check(k).Kernel.Defined, func(s model.Symbol) bool { return slices.Contains(suspects, shortName(s)) })
	for _, rival := range q.w.Project.Kernels {
		if len(edited) == 0 || !rival.Job.Relocatable || rival.Source == k.Source || rival.Arch != k.Arch || q.outOfTime(detailBudget) ||
			slices.ContainsFunc(changed, func(other model.KernelVerdict) bool { return other.Name == rival.Name }) {
			continue
		}
		files := q.ownFiles(rival)
		if !slices.ContainsFunc(files, suspects.AppearIn) {
			continue
		}
		built, err := q.build(ctx, rival)
		if err != nil {
			slog.Debug("cannot build a kernel that may define the same function", "kernel", rival.Name, "error", err)
			continue
		}
		i := slices.IndexFunc(edited, func(s model.Symbol) bool { return slices.Contains(built.Kernel.Defined, s) })
		if i < 0 {
			continue
		}
		name, fact := shortName(edited[i]), model.Evidence{File: rival.Source, Text: "defines " + edited[i].Name + " too, without the edit"}
		f.Fix = fmt.Sprintf("make %s `static`, so that each kernel keeps its own", name)
		if places := slices.DeleteFunc(syntax.Mentions(q.textsWith(files, name), name), func(at syntax.Site) bool { return !at.Declares() || at.Path == q.path }); len(places) > 0 {
			fact.File, fact.Line = q.w.Show(places[0].Path), places[0].Line()
			f.Fix += ", or make the same edit at " + fact.Place()
		}
		f.Summary += fmt.Sprintf("; but %s defines %s too, and a device link of both keeps only one, usually the first", rival.Name, name)
		f.Evidence = append(f.Evidence, fact)
		return
	}
}

// noteShadowed says which kernels read another file in place of the one that the verdict is on.
func noteShadowed(r *model.WhyReport) {
	shadowed := lists.Keep(r.Kernels, func(k model.KernelVerdict) bool { return k.Verdict == model.WhyShadowed })
	if len(shadowed) == 0 || r.Verdict == model.WhyShadowed {
		return
	}
	var names []string
	for _, k := range shadowed {
		names = append(names, k.Name)
	}
	r.Summary += "; but another header shadows it for " + list(names)
	r.Evidence = lists.AppendNew(r.Evidence, shadowed[0].Evidence...)
	r.Evidence = append(r.Evidence, model.Evidence{Text: "to reach " + list(names) + " too, " + shadowed[0].Fix})
}

// noteGuessedFlags says so if a verdict rests on flags that nobody gave.
func noteGuessedFlags(f *model.Explanation, kernels []*project.Kernel) {
	if !slices.Contains([]model.Verdict{model.WhyUnchanged, model.WhyCommentOnly, model.WhyGeneratedFile, model.WhyNotBuilt}, f.Verdict) && f.StuckAt != model.AtReached {
		f.Evidence = lists.AppendNew(f.Evidence, guessedFlags(kernels)...)
	}
}

func guessedFlags(kernels []*project.Kernel) []model.Evidence {
	var names []string
	for _, k := range kernels {
		if k.Origin == model.Guessed || k.GuessedFlags {
			names = append(names, k.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []model.Evidence{{Text: "kdev guessed the flags of " + list(names) + "; if your build has others, run it once under `kdev run`"}}
}

// noteDriftedIncludes names a generated file that the kernels read, and that is behind its inputs.
func (q *question) noteDriftedIncludes(f *model.Explanation, kernels []*project.Kernel) {
	if len(q.w.Config.Generators) == 0 {
		return
	}
	var files []string
	for _, k := range kernels {
		files = append(files, q.scanned(k)...)
	}
	if drift := q.w.Generators().ExplainKernel(lists.Distinct(files)...); drift != nil {
		f.Evidence = append(f.Evidence, model.Evidence{Text: fmt.Sprintf("%s: %s; %s", drift.Verdict, drift.Summary, drift.Fix)})
	}
}

// noteDrift joins an edit's own verdict with the drift of a generator that has the file for an input.
// The drift is the verdict only if it may be why code that is compiled has no effect.
func noteDrift(f *model.Explanation, drift model.Explanation) {
	if f.Verdict == model.WhyUnusedCode || f.Verdict == model.WhySameCode || f.Verdict == model.WhyHostOnly || f.Verdict == model.WhyUnchanged {
		drift.Evidence = append(slices.Clip(drift.Evidence), model.Evidence{Text: fmt.Sprintf("apart from the generator, %s: %s", f.Verdict, f.Summary)})
		*f = drift
		return
	}
	f.Evidence = slices.Concat(f.Evidence, []model.Evidence{{Text: fmt.Sprintf("%s: %s", drift.Verdict, drift.Summary)}}, drift.Evidence)
	f.Summary += "; a generator has not run since"
	if f.Verdict == model.WhyEffective || f.Verdict == model.WhyCommentOnly {
		f.Fix = drift.Fix
	} else {
		f.Fix += "; also " + drift.Fix
	}
}
