package why

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// observe ends an edit's trail in what programs under `kdev run` were seen to launch. That outweighs what files suggest.
func (q *question) observe(ctx context.Context, k *project.Kernel, built *workspace.Report, earlier *gpubin.Binary, f *model.Explanation) {
	code, err := q.w.Results().Code(k, built.History.Last())
	if err != nil {
		return
	}
	judge := live.NewJudge(q.w, live.Compile)
	changed := differing(earlier, code)
	applyLaunches(f, func(name string) bool { return live.IsKernel(q.w, k, name) }, changed, judge.Recent(ctx, 1))
	noteTimings(ctx, judge, k, f)
}

func noteTimings(ctx context.Context, judge *live.Judge, k *project.Kernel, f *model.Explanation) {
	for _, timing := range judge.Times(ctx, k) {
		if timing.Verdict != "" {
			f.Evidence = append(f.Evidence, model.Evidence{File: k.Source, Text: "since the capture, " + timing.String()})
		}
	}
}

// launchFacts is what processes did with the functions that an edit changed.
type launchFacts struct {
	evidence []model.Evidence
	// stale is about a process that runs the old code, and persistent about one whose restart would.
	stale, persistent string
	fix               string
	launched, loaded  bool
	// These two are about a process that still runs: it has launched the new code, and it got that through a swap.
	running, swapped bool
	unknown          bool // some process may have launched either code
}

func applyLaunches(f *model.Explanation, isKernel func(name string) bool, changed []model.Delta, processes []model.Process) {
	var facts launchFacts
	for _, p := range processes {
		for _, launched := range p.Functions {
			isChanged := slices.ContainsFunc(changed, func(d model.Delta) bool {
				return d.Symbol == launched.Symbol || d.Before != nil && d.Before.Symbol == launched.Symbol
			})
			// One of that name from elsewhere may still come from the edited text.
			facts.launched = facts.launched || isChanged
			if isChanged && (launched.Kernel == "" || isKernel(launched.Source) || isKernel(launched.Kernel)) {
				facts.add(p, launched)
			}
		}
		for _, problem := range p.Problems {
			facts.evidence = append(facts.evidence, model.Evidence{Text: fmt.Sprintf("process %d: %s", p.PID, problem)})
		}
	}
	f.Evidence = append(f.Evidence, lists.First(facts.evidence, maxFacts)...)
	effect := "the edit " + describeEffect(changed)
	switch {
	case facts.stale != "":
		f.Verdict, f.Summary, f.Fix, f.Delivered = model.WhyStaleProcess, effect+", but "+facts.stale, facts.fix, true
	case facts.persistent != "":
		f.Verdict, f.Summary, f.Fix = model.WhyStaleConsumer, effect+", but "+facts.persistent, facts.fix
	case facts.unknown:
		f.Loaded = false
	case facts.swapped:
		f.Verdict, f.Summary, f.Delivered, f.Loaded = model.WhyEffective, effect+", and the running program has it through a swap", true, true
		f.Fix = "nothing for this run; a program that has the code built in needs a rebuild before its next start"
	case facts.loaded && f.Verdict != model.WhyStaleConsumer && (facts.running || f.Verdict != model.WhyStaleProcess):
		f.Verdict, f.Summary, f.Fix, f.Delivered, f.Loaded = model.WhyEffective, effect, "nothing: the program has launched the new code", true, true
	case !facts.launched:
		neverLaunched(f, effect, changed, processes)
	}
}

func (facts *launchFacts) add(p model.Process, f model.Launched) {
	say := func(parts ...string) {
		facts.evidence = append(facts.evidence, model.Evidence{File: f.File, Text: fmt.Sprintf("process %d %s", p.PID, strings.Join(parts, ": "))})
	}
	times := model.Plural(int(f.Launches), "time")
	switch {
	case f.Launches == 0:
	case f.Verdict == model.CodeStale:
		text := fmt.Sprintf("launched the old code of %s %s", f.Name, times)
		if f.File != "" {
			text += ", loaded from " + f.File
		}
		say(text, cmp.Or(f.Restart, f.Reason))
		text = fmt.Sprintf("process %d %s", p.PID, text)
		facts.fix = "restart it; under `kdev run --live`, edits are swapped in as you save"
		if f.Persists && f.File != "" {
			facts.fix = "rebuild " + f.File + ", and restart the program"
		} else if f.Persists {
			facts.fix = "clear the cache of the program's JIT, or renew its copy of the source, and restart it"
		}
		if p.Running {
			facts.stale = text
		} else if f.Persists {
			facts.persistent = text
		}
	case f.Verdict == model.CodeUnknown:
		facts.unknown = true
		say(fmt.Sprintf("launched %s %s, but whether that is the new code is unknown", f.Name, times), f.Reason)
	case f.Verdict == model.CodeSwapped:
		facts.loaded, facts.swapped = true, facts.swapped || p.Running
		say("has launched the new code of " + f.Name + " since it was swapped in")
	default:
		facts.loaded, facts.running = true, facts.running || p.Running
		say(fmt.Sprintf("launched the new code of %s %s", f.Name, times))
	}
	if f.Failures > 0 {
		say(fmt.Sprintf("failed to launch %s %s", f.Name, model.Plural(int(f.Failures), "time")), f.Error)
	}
	if f.FromPTX {
		say("had the driver compile " + f.Name + " from PTX, for want of code for its GPU")
	}
}

// neverLaunched needs a whole record of a program that launched something of the project. A new function proves
// nothing, since the program was built before it could launch that.
func neverLaunched(f *model.Explanation, effect string, changed []model.Delta, processes []model.Process) {
	var instead []string
	var program model.Process
	for _, p := range processes {
		if !p.Complete || len(p.Problems) > 0 {
			return
		}
		for _, launched := range p.Functions {
			instead, program = lists.AppendNew(instead, launched.Name), p
		}
	}
	if len(instead) == 0 || len(changed) == 0 || slices.ContainsFunc(changed, func(d model.Delta) bool { return d.Change != model.Changed }) {
		return
	}
	f.Verdict, f.Delivered = model.WhyNeverLaunched, true
	f.Summary = fmt.Sprintf("%s, which process %d never launched; it launched %s", effect, program.PID, list(instead))
	f.Fix = "edit a function that the program launches, or give it an input that launches this one; `kdev ps` lists them"
	for _, launched := range lists.First(program.Functions, maxFacts) {
		text := fmt.Sprintf("%s ran instead: %s by `%s`", gpubin.Demangle(launched.Symbol), launched.Count(), program.Command)
		f.Evidence = append(f.Evidence, model.Evidence{File: launched.Source, Text: text})
	}
}
