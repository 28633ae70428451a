package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// conclude sets the overall verdict: that of the kernel where the edit reached the latest stage, or met trouble.
func (q *question) conclude(r *model.WhyReport) {
	slices.SortFunc(r.Kernels, func(a, b model.KernelVerdict) int { return cmp.Compare(a.Name, b.Name) })
	counted := lists.Without(r.Kernels, func(k model.KernelVerdict) bool { return k.SetAside })
	if len(counted) == 0 {
		counted = r.Kernels
	}
	best := slices.MaxFunc(counted, func(a, b model.KernelVerdict) int { return a.Verdict.Rank() - b.Verdict.Rank() })
	r.Explanation, r.Evidence = best.Explanation, slices.Clone(best.Evidence)
	if q.edit != nil {
		q.mergeEffects(r, best, counted)
		q.mergeRegions(r, counted)
	}
	byVerdict := map[model.Verdict][]string{}
	var verdicts []model.Verdict
	for _, k := range counted {
		verdicts, byVerdict[k.Verdict] = lists.AppendNew(verdicts, k.Verdict), append(byVerdict[k.Verdict], k.Name)
	}
	for _, verdict := range verdicts {
		if len(r.Kernels) > 1 {
			r.Evidence = append(r.Evidence, model.Evidence{Text: fmt.Sprintf("%s in %s", verdict, list(byVerdict[verdict]))})
		}
	}
	if apart := len(r.Kernels) - len(counted); apart > 0 {
		r.Summary += fmt.Sprintf(" (%s could not be judged)", kernelCount(apart))
		r.Evidence = append(r.Evidence, model.Evidence{Text: r.Kernels[slices.IndexFunc(r.Kernels, func(k model.KernelVerdict) bool { return k.SetAside })].Summary})
	}
	noteShadowed(r)
	noteGuessedFlags(&r.Explanation, q.kernelsOf(r))
	if len(r.NotJudged) == 0 {
		return
	}
	r.Evidence = append(r.Evidence, model.Evidence{Text: "there was no time for " + list(r.NotJudged) + "; --all judges them too"})
	if !conclusive(r.Explanation) {
		r.Explanation = unknown(model.AtChanged, fmt.Sprintf("no effect in %s, but %d more were not judged; so far, %s", kernelCount(len(r.Kernels)), len(r.NotJudged), r.Summary),
			"ask again to go on from here, name a kernel with --kernel, or give --all", r.Evidence...)
	}
}

// kernelsOf returns the kernels that a report has a verdict for.
func (q *question) kernelsOf(r *model.WhyReport) (kernels []*project.Kernel) {
	for _, k := range r.Kernels {
		kernels = append(kernels, q.w.Kernel(k.Name))
	}
	return kernels
}

// mergeEffects rewrites the summary so that it names the changed functions of all kernels.
func (q *question) mergeEffects(r *model.WhyReport, best model.KernelVerdict, kernels []model.KernelVerdict) {
	var all []model.Delta
	changed := 0
	for _, k := range kernels {
		if k.Verdict != model.WhyEffective {
			continue
		}
		r.Delivered, r.Loaded = r.Delivered && k.Delivered, r.Loaded && k.Loaded
		all, changed = append(all, k.Functions...), changed+1
		if r.Verdict == model.WhyEffective && changed <= maxFacts {
			r.Evidence = lists.AppendNew(r.Evidence, k.Evidence...)
		}
	}
	if r.Verdict != model.WhyEffective {
		return
	}
	if changed > 1 {
		// A kernel's sentence may go on to say more. That holds for all only if they agree.
		around := func(k model.KernelVerdict) (parts [2]string) {
			parts[0], parts[1], _ = strings.Cut(k.Summary, describeEffect(k.Functions))
			return parts
		}
		parts := around(best)
		if slices.ContainsFunc(kernels, func(k model.KernelVerdict) bool { return k.Verdict == model.WhyEffective && around(k) != parts }) {
			parts = [2]string{"the edit ", ""}
		}
		if parts[0] != best.Summary {
			r.Summary = parts[0] + describeEffect(all) + " in " + kernelCount(changed) + parts[1]
		}
	}
	if r.Delivered {
		r.Fix = cmp.Or(r.Fix, "nothing: the program gets the new code when it next loads it")
	}
	r.Fix = cmp.Or(r.Fix, "if the program still acts as before, rebuild and restart it; `kdev audit PATH` checks the binary that it loads")
}

// finish lays out the steps, and leaves no list of evidence null.
func finish(r *model.WhyReport) *model.WhyReport {
	r.Steps = stepsOf(r.Explanation)
	findings := []*model.Explanation{&r.Explanation}
	note := func(regions []model.Region) {
		for i := range regions {
			findings = append(findings, &regions[i].Explanation)
		}
	}
	note(r.Regions)
	for i := range r.Kernels {
		findings = append(findings, &r.Kernels[i].Explanation)
		note(r.Kernels[i].Regions)
	}
	for _, f := range findings {
		f.Evidence = append([]model.Evidence{}, f.Evidence...)
	}
	return r
}
