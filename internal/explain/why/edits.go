package why

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Edits judges every file that differs from Options.Since, or else from git's HEAD. Without Since, a file that git
// does not have is judged by its last save. The overall verdict is the highest in rank.
func Edits(ctx context.Context, w *workspace.Workspace, opts Options) (*model.WhyReport, error) {
	q, err := newQuestion(w, w.Abs(config.FileName), opts)
	if err != nil {
		return nil, err
	}
	ref := cmp.Or(opts.Since, baseline.HeadRef())
	inputs := q.inputs()
	edited, untracked, err := ref.Edited(ctx, q.w, inputs)
	if err != nil {
		return nil, err
	}
	all := &model.WhyReport{Subject: "the project", Baseline: &ref.Baseline, Files: []*model.WhyReport{}}
	if len(opts.Kernels) > 0 {
		edited = slices.DeleteFunc(edited, func(path string) bool { return !slices.Contains(inputs, path) })
	}
	for _, path := range slices.Concat(edited, untracked) {
		one := q.about(path)
		if slices.Contains(edited, path) {
			one.opts.Since = ref
		} else if seen := q.w.History.Versions(path); opts.Since != nil || len(seen) == 0 {
			all.NoBaseline = append(all.NoBaseline, one.shown)
			continue
		} else if now, _ := digest.OfFile(path); len(seen) == 1 && seen[0].Text.Sum == now {
			continue
		}
		r, err := one.file(ctx)
		if err != nil {
			return nil, err
		}
		q.addFile(all, r)
	}
	if err := q.compareWhole(ctx, all, ref, edited); err != nil {
		return nil, err
	}
	sumUp(all)
	return finish(all), nil
}

func (q *question) addFile(all, r *model.WhyReport) {
	all.Files = append(all.Files, r)
	if q.opts.EachFile != nil {
		q.opts.EachFile(r)
	}
}

// inputs lists the real paths in the project that kernels and generators read.
func (q *question) inputs() []string {
	generators := q.w.Generators()
	paths := generators.Files(generators.Check()).Inputs()
	for _, k := range q.w.Project.Kernels {
		paths = slices.Concat(paths, q.scanned(k), k.Job.OptionFiles)
	}
	return slices.DeleteFunc(lists.Distinct(paths), func(path string) bool {
		return !filesys.Within(path, q.w.Root) || filesys.Within(path, q.w.Store.Dir()) || filesys.Real(path) != path
	})
}

// compareWhole adds the changes that no one file's verdict shows: of flags, of files outside the project, and of
// edits that each make the other needless.
func (q *question) compareWhole(ctx context.Context, all *model.WhyReport, ref *baseline.Ref, edited []string) error {
	if was, known, _ := ref.File(ctx, q.w, q.path); known && was != nil && ref.From == model.FromGit {
		if now, _ := os.ReadFile(q.path); string(now) != string(was) {
			q.addFile(all, finish(&model.WhyReport{Subject: q.shown, Explanation: q.unreached()}))
		}
	}
	judged := func(k *project.Kernel) bool {
		return slices.ContainsFunc(all.Files, func(r *model.WhyReport) bool {
			return slices.Contains(r.NotJudged, k.Name) || slices.ContainsFunc(r.Kernels, func(v model.KernelVerdict) bool {
				return v.Name == k.Name && !v.Verdict.HadNoEffect()
			})
		})
	}
	checker := q.w.Engine.NewChecker()
	kernels := lists.Without(q.w.Project.Kernels, func(k *project.Kernel) bool {
		if judged(k) {
			return true
		} else if build, found := ref.BuildOf(q.w, k); found {
			return q.w.Builder().Check(checker, k).Inputs == build.Inputs
		}
		return len(slices.DeleteFunc(q.scanned(k), func(path string) bool { return !slices.Contains(edited, path) })) < 2
	})

	r := &model.WhyReport{Subject: "all changes together", Baseline: &ref.Baseline}
	whole := q.about(q.path)
	if err := whole.eachKernel(ctx, r, kernels, func(ctx context.Context, k *project.Kernel) (model.KernelVerdict, error) {
		return whole.sinceVerdict(ctx, k, ref)
	}); err != nil || len(kernels) == 0 {
		return err
	}
	whole.conclude(r)
	if !r.Verdict.HadNoEffect() {
		q.addFile(all, finish(r))
	}
	return nil
}

// sinceVerdict compares a kernel's machine code with that at a baseline, whatever has changed.
func (q *question) sinceVerdict(ctx context.Context, k *project.Kernel, ref *baseline.Ref) (r model.KernelVerdict, err error) {
	built, err := q.build(ctx, k)
	if err != nil {
		return r, err
	} else if trouble, found := q.unbuilt(k, built); found {
		return trouble, nil
	}
	today, err := baseline.Stored(q.w, k, built.History.Last())
	if err != nil {
		return r, err
	}
	before, after, err := q.since(ctx, ref, k, built, &model.BuildDiff{}, today, true)
	if err != nil {
		return r, err
	}
	var causes []model.Evidence
	if build, found := ref.BuildOf(q.w, k); found {
		causes = q.causes(build, *built.History.Last())
		causes = lists.First(causes, maxFacts)
	}
	deltas, alike := q.newExperiment(k, built).compareCode(ctx, before, after)
	if alike {
		r.Explanation = sameCode(k.Name+" has the same machine code as at "+ref.Name, causes...)
		return r, nil
	}
	r = effective(k, deltas, after.Code)
	r.Summary, r.Evidence = fmt.Sprintf("the changes since %s %s", ref.Name, describeEffect(deltas)), slices.Concat(causes, r.Evidence)
	r.Fix = "`kdev diff " + workspace.Quote(k.Name, "--since", ref.Text) + "` shows the change"
	err = q.follow(ctx, k, built, before.Code, &r.Explanation)
	return r, err
}

// sumUp sets the overall verdict from those of the files.
func sumUp(all *model.WhyReport) {
	var findings []model.Explanation
	var facts []model.Evidence
	for _, r := range all.Files {
		findings, facts = append(findings, r.Explanation), append(facts, model.Evidence{File: r.Subject, Text: fmt.Sprintf("%s: %s", r.Verdict, r.Summary)})
	}
	switch {
	case len(all.Files) == 1:
		all.Explanation = findings[0]
	case len(all.Files) > 1:
		all.Explanation = furthest(findings)
		all.Evidence = facts
	case len(all.NoBaseline) > 0:
		all.Explanation = unknown(model.AtSaved, "kdev has no earlier version of "+list(all.NoBaseline)+" to compare with, and finds no other edit",
			"run `kdev mark NAME` before the next edit, or ask about a line with `kdev why FILE:LINE`")
	default:
		all.Explanation = model.Explanation{
			Verdict: model.WhyUnchanged, Summary: "no kernel source or header has changed since " + all.Baseline.Name,
			Fix: "save your edit, or choose an earlier baseline with --since",
		}
	}
}
