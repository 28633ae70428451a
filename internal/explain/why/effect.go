package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// describeEffect words what an edit did, after its subject.
func describeEffect(deltas []model.Delta) string {
	names := map[model.Change][]string{}
	for _, d := range deltas {
		names[d.Change] = lists.AppendNew(names[d.Change], gpubin.ShortName(d.Function))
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
	r.Explanation = model.Explanation{Verdict: model.WhyEffective, Summary: "the edit " + describeEffect(r.Functions), Evidence: functionFacts(k.Name, r.Functions)}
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
	deltas = slices.Concat(lists.Keep(deltas, gpubin.SpillsMore), lists.Without(deltas, gpubin.SpillsMore))
	for _, d := range lists.First(deltas, maxFacts) {
		text := names.Pair(cmp.Or(d.Before, &d.Function).Name, d.Name) + " " + string(d.Change)
		facts = lists.AppendNew(facts, model.Evidence{File: kernel, Text: strings.Join(append([]string{text}, gpubin.Moves(d)...), ", ")})
	}
	if more := len(deltas) - maxFacts; more > 0 {
		facts = append(facts, model.Evidence{File: kernel, Text: fmt.Sprintf("and %d more", more)})
	}
	return facts
}

func sameCode(summary string, evidence ...model.Evidence) model.Explanation {
	return model.Explanation{
		Verdict: model.WhySameCode, Summary: summary, Evidence: evidence, Live: true,
		Fix: "nothing, if you meant only to tidy; otherwise check that the value is used, since the compiler folded or dropped the difference",
	}
}
