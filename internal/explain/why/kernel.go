package why

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Kernel brings a kernel up to date, and says what caused its last rebuild and what a hit checks.
func Kernel(ctx context.Context, w *workspace.Workspace, name string) (*model.WhyReport, error) {
	q, k, built, err := buildKernel(ctx, w, name)
	if err != nil {
		return nil, err
	}
	r := &model.WhyReport{Subject: name, Explanation: q.lastRebuild(k, built)}
	if r.Verdict == model.WhyEffective {
		earlier, _ := w.Results().Code(k, built.History.Previous()) // The audit can do without.
		if err := q.follow(ctx, k, built, earlier, &r.Explanation); err != nil {
			return nil, err
		}
	}
	noteGuessedFlags(&r.Explanation, []*project.Kernel{k})
	finish(r).Steps = nil
	return r, nil
}

// Variants is Kernel for the kernels of one source. The overall verdict is the highest in rank.
func Variants(ctx context.Context, w *workspace.Workspace, kernels []*project.Kernel) (*model.WhyReport, error) {
	if len(kernels) == 1 {
		return Kernel(ctx, w, kernels[0].Name)
	}
	all := &model.WhyReport{Subject: kernels[0].Source}
	var findings []model.Explanation
	var verdicts []model.Evidence
	for _, k := range kernels {
		r, err := Kernel(ctx, w, k.Name)
		if err != nil {
			return nil, err
		}
		all.Kernels, findings = append(all.Kernels, model.KernelVerdict{Name: k.Name, Explanation: r.Explanation}), append(findings, r.Explanation)
		verdicts = append(verdicts, model.Evidence{Text: fmt.Sprintf("%s in %s", r.Verdict, k.Name)})
	}
	all.Explanation = furthest(findings)
	all.Evidence = slices.Concat(all.Evidence, verdicts)
	return all, nil
}

func buildKernel(ctx context.Context, w *workspace.Workspace, name string) (*question, *project.Kernel, *workspace.Report, error) {
	k := w.Kernel(name)
	if k == nil {
		return nil, nil, nil, w.Finder().NoMatch(w.Root, name)
	}
	q, err := newQuestion(w, k.Job.Source, Options{Kernels: []string{name}})
	if err != nil {
		return nil, nil, nil, err
	}
	built, err := q.build(ctx, k)
	return q, k, built, err
}

// lastRebuild compares the records of a kernel's last two builds.
func (q *question) lastRebuild(k *project.Kernel, built *workspace.Report) model.Explanation {
	last, previous := built.History.Last(), built.History.Previous()
	switch drift := q.w.Generators().ExplainKernel(q.scanned(k)...); {
	case drift != nil && built.Result.Status != engine.Failed:
		return *drift
	case built.Kernel.State == model.Unavailable:
		return unavailable(k, built)
	case built.Result.Status == engine.Failed:
		f := q.failed(k, built)
		f.Evidence = append(f.Evidence, model.Evidence{Text: "it was compiled because " + built.Kernel.Reason})
		return f
	case last == nil:
		return model.Explanation{Verdict: model.WhyUnchanged, Evidence: []model.Evidence{{File: k.Name, Text: "has not been built yet"}}}
	case built.Result.Status == engine.Missing:
		return unknown(model.AtCompiled, k.Name+" is out of date: "+built.Kernel.Reason, "ask about the file that changed, or run `kdev why --kernel "+workspace.Quote(k.Name)+"`",
			model.Evidence{File: k.Name, Text: "is out of date: " + built.Kernel.Reason})
	case previous == nil:
		return model.Explanation{
			Verdict: model.WhyUnchanged, Summary: fmt.Sprintf("nothing that %s depends on has changed since its first build, on %s", k.Name, clock(last.Time)),
			Evidence: q.hitChecks(k, built), Fix: "if it reads a file that no compiler reports, list that under `deps` in kdev.toml",
		}
	}
	did := map[model.Outcome]string{model.Compiled: "rebuilt", model.Cutoff: "rechecked, without a compile,", model.Hit: "taken from the cache"}[last.Outcome]
	causes := q.causes(*previous, *last)
	reason := last.Reason
	if len(causes) > 0 { // Its own reason may compare with a failed attempt.
		reason = because(causes)
	}
	const maxCauses = 20
	f := model.Explanation{Verdict: model.WhySameCode, Summary: fmt.Sprintf("%s was last %s because %s", k.Name, cmp.Or(did, "built"), reason), Evidence: lists.First(causes, maxCauses)}
	if deltas := model.Differing(built.Kernel.Functions); built.Kernel.CodeChanged {
		f.Verdict, f.Summary, f.Evidence = model.WhyEffective, f.Summary+", which "+describeEffect(deltas), append(f.Evidence, functionFacts(k.Name, deltas)...)
		f.Fix = "`kdev diff " + workspace.Quote(k.Name) + "` shows the change in its machine code"
	} else {
		f.Summary, f.Fix = f.Summary+"; its machine code stayed the same", "`kdev why FILE` says why an edit had no effect"
	}
	f.Evidence = append(f.Evidence, q.hitChecks(k, built)...)
	return f
}

// laterRebuild says what else caused the last rebuild of the kernel that has the file's name.
func (q *question) laterRebuild() []model.Evidence {
	builds := q.w.History.Kernel(q.shown)
	if builds.Previous() == nil {
		return nil
	}
	causes := q.causes(*builds.Previous(), *builds.Last())
	if len(causes) == 0 || slices.ContainsFunc(causes, func(cause model.Evidence) bool { return cause.File == q.shown }) {
		return nil
	}
	return []model.Evidence{{Text: "since then, the kernel was built again because " + because(causes)}}
}

func because(causes []model.Evidence) string {
	reason := strings.TrimSpace(causes[0].File + " " + causes[0].Text)
	if len(causes) > 1 {
		reason += fmt.Sprintf(" (and %d more)", len(causes)-1)
	}
	return reason
}

// causes lists how the inputs of two builds differ.
func (q *question) causes(before, after history.Build) (causes []model.Evidence) {
	var recipes [2][]string
	var facts [2]map[string]*record.Fact
	var paths []string
	for i, build := range []history.Build{before, after} {
		inputs, _ := q.w.History.Inputs(build.Inputs)
		rec, err := q.w.History.Record(inputs)
		if err != nil {
			return nil
		}
		recipes[i], facts[i] = inputs.Recipe, map[string]*record.Fact{}
		for fact := range rec.Facts() {
			if fact.IsFile() {
				facts[i][fact.Path], paths = fact, append(paths, fact.Path)
			}
		}
	}
	if change := workspace.RecipeChange(recipes[0], recipes[1]); change != "" {
		causes = append(causes, model.Evidence{Text: change})
	}
	var joined []model.Evidence // They follow from some other change.
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		switch was, is, file := facts[0][path], facts[1][path], q.w.Show(path); {
		case was == nil:
			joined = append(joined, model.Evidence{File: file, Text: "is now read"})
		case is == nil:
			joined = append(joined, model.Evidence{File: file, Text: "is no longer read"})
		case was.Sum == is.Sum:
		case is.Kind == record.Tool:
			causes = append(causes, model.Evidence{File: file, Text: string(record.Replaced)})
		case !is.Tokens.IsZero() && was.Tokens == is.Tokens:
			joined = slices.Insert(joined, 0, model.Evidence{File: file, Text: string(record.Commented)})
		default:
			causes = append(causes, model.Evidence{File: file, Text: string(record.Edited)})
		}
	}
	return append(causes, joined...)
}

// hitChecks says what a hit on a fresh kernel rests on.
func (q *question) hitChecks(k *project.Kernel, built *workspace.Report) []model.Evidence {
	if built.Result.Unproven != "" {
		return []model.Evidence{{Text: "its files cannot prove a hit: " + built.Result.Unproven}}
	}
	var own, tools []string
	others := 0
	for fact := range built.Result.Record.Facts() {
		switch shown := q.w.Show(fact.Path); {
		case fact.Kind == record.Tool:
			tools = lists.AppendNew(tools, filepath.Base(fact.Path))
		case fact.IsFile() && !filepath.IsAbs(shown):
			own = append(own, shown)
		case fact.IsFile():
			others++
		}
	}
	facts := []model.Evidence{
		{Text: fmt.Sprintf("a hit checks the content of %s, and of %s outside the project", list(own), model.Plural(others, "file"))},
		{Text: fmt.Sprintf("it checks the compiler (%s), and its arguments: %s", list(tools), strings.Join(k.Job.Args, " "))},
		{Text: "it checks that no new file on the search path hides one that the compiler read"},
	}
	if len(k.Job.Env) > 0 {
		facts = append(facts, model.Evidence{Text: "it checks the variables " + workspace.Quote(k.Job.Env...)})
	}
	return facts
}
