package why

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// LastEdit judges the last edit of a file, or all since Options.Since. It builds, and publishes, the kernels that it needs.
func LastEdit(ctx context.Context, w *workspace.Workspace, path string, opts Options) (*model.WhyReport, error) {
	q, err := newQuestion(w, path, opts)
	if err != nil {
		return nil, err
	}
	return q.file(ctx)
}

func (q *question) file(ctx context.Context) (*model.WhyReport, error) {
	r := &model.WhyReport{Subject: q.shown}
	if err := q.explainFile(ctx, r); err != nil {
		return nil, err
	}
	return finish(r), nil
}

func (q *question) explainFile(ctx context.Context, r *model.WhyReport) error {
	now, err := os.ReadFile(q.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := q.findBaseline(ctx, r, now)
	if err != nil {
		return err
	} else if now == nil && before == nil {
		return q.w.Finder().NoMatch(q.w.Root, q.shown)
	}
	kernels, shadowed := q.reach()
	generated, isGenerated := q.generatorVerdict()
	if isGenerated && !q.driftIsNote(generated, kernels) {
		r.Explanation = generated
		return nil
	}
	outputs := slices.Sorted(maps.Keys(q.w.Generators().Reach(q.path)))
	if len(outputs) == 0 && !isGenerated && q.isPython(kernels) {
		return q.explainPython(ctx, r, before, now, 0)
	}
	same := before != nil && now != nil && bytes.Equal(before, now)
	recorded := sameContent
	if r.Baseline == nil {
		recorded = q.firstRecorded(kernels, digest.Of(now))
	}
	switch {
	case len(kernels)+len(outputs) == 0:
		q.explainUnread(r, shadowed)
	case r.Baseline == nil && q.opts.Since != nil:
		r.Explanation = unknown(model.AtSaved, fmt.Sprintf("kdev does not know what %s held at %s", q.shown, q.opts.Since.Name), "ask without --since, or with no file")
		return nil
	case recorded == otherContent:
		if err = q.eachKernel(ctx, r, kernels, q.verdictFromBuilds); err == nil {
			q.conclude(r)
		}
	case same || r.Baseline == nil && recorded != neverRead:
		r.Explanation = q.unedited(r.Baseline, recorded, kernels)
	case len(kernels) == 0:
		r.Explanation = sameOutputs(q.shown)
	default:
		if err = q.explainChange(ctx, r, before, now, kernels, shadowed); err == nil {
			err = q.noteEarlierEdit(ctx, r, kernels)
		}
	}
	if err != nil || now == nil {
		return err
	} else if isGenerated {
		noteDrift(&r.Explanation, generated)
		return nil
	}
	if q.edit != nil {
		q.noteDriftedIncludes(&r.Explanation, kernels)
		q.noteOriginal(ctx, &r.Explanation, before)
	}
	switch {
	case len(outputs) > 0 && !same:
		return q.followGenerators(ctx, r, outputs, len(kernels) == 0)
	case len(outputs) > 0 || q.isDerived:
		return nil
	}
	c, found := q.copyInUse(ctx, r.Verdict, kernels, now, before)
	if !found {
		return nil
	} else if !c.current {
		q.blameCopy(r, c)
		return nil
	}
	made, err := q.derived(ctx, c.path)
	if err == nil {
		q.adopt(r, made, "the build reads its copy "+made.Subject+", which is up to date, so the verdict is on the change there")
	}
	return err
}

func (q *question) explainChange(ctx context.Context, r *model.WhyReport, before, now []byte, kernels []*project.Kernel, shadowed []model.KernelVerdict) error {
	q.edit = syntax.NewEdit(syntax.Parse(q.path, before), syntax.Parse(q.path, now))
	if before != nil && now != nil && cpp.Fingerprint(before) == cpp.Fingerprint(now) && !slices.ContainsFunc(kernels, q.readsBytes) {
		r.Explanation, r.Regions = commentOnly(q.edit, q.shown), q.cosmeticRegions()
		r.Evidence = append(r.Evidence, q.knownFailures(kernels)...)
		return nil
	}
	if err := q.answerEarly(ctx, kernels, shadowed); err != nil {
		return err
	}
	if err := q.eachKernel(ctx, r, kernels, q.editVerdict); err != nil {
		return err
	}
	r.Kernels = append(r.Kernels, shadowed...)
	q.conclude(r)
	q.addCaveats(ctx, r)
	r.Evidence = append(r.Evidence, q.laterRebuild()...)
	return nil
}

// findBaseline sets r.Baseline if there is one, and returns its content, which is nil for a file that was not there.
func (q *question) findBaseline(ctx context.Context, r *model.WhyReport, now []byte) ([]byte, error) {
	var sum digest.Sum
	q.w.History.See(q.path)
	if ref := q.opts.Since; ref != nil {
		content, known, err := ref.File(ctx, q.w, q.path)
		if known {
			r.Baseline = &ref.Baseline
		}
		return content, err
	}
	if now != nil {
		sum = digest.Of(now)
	}
	if version, found := q.w.History.Baseline(q.path, sum); found {
		content, err := q.w.History.Text(version.Text)
		r.Baseline, q.baselineSeen = &model.Baseline{From: model.FromHistory, Name: "the content that kdev saw on " + clock(version.Seen), Seen: version.Seen}, version.Seen
		return append([]byte{}, content...), err
	}
	content, known := baseline.FileAt(ctx, baseline.Head, q.path)
	if known {
		r.Baseline = &baseline.HeadRef().Baseline
	}
	return content, ctx.Err()
}

// readsBytes reports whether more of the file than its tokens may reach a kernel.
func (q *question) readsBytes(k *project.Kernel) bool {
	return k.Bundle != nil || k.Job.Uncacheable != "" || q.isData(k, q.check(k)) ||
		!slices.Contains(q.scanned(k), q.path) || !looksLikeSource(q.path)
}

// isData reports whether a kernel reads the file as something other than source.
func (q *question) isData(k *project.Kernel, built *workspace.Report) bool {
	if rec := built.Result.Record; rec != nil && !built.Result.Incomplete && k.Bundle == nil {
		for fact := range rec.Facts() {
			if fact.Kind == record.Data && fact.Path == q.path && !looksLikeSource(q.path) {
				return true
			}
		}
	}
	return slices.Contains(k.Job.OptionFiles, q.path) || workspace.MatchesAny(k.Deps, q.path) && !looksLikeSource(q.path)
}

func commentOnly(e *syntax.Edit, file string) model.Explanation {
	f := model.Explanation{Verdict: model.WhyCommentOnly, Summary: "the edit to " + file + " changes only comments or spacing", Fix: "if you meant to change code, check that it is not inside a comment, and that you saved it"}
	for _, region := range lists.First(e.Cosmetic, maxFacts) {
		f.Evidence = append(f.Evidence, model.Evidence{File: file, Line: region.Line, Text: describeChange(region)})
	}
	if len(f.Evidence) == 0 {
		f.Evidence = []model.Evidence{{File: file, Text: "only its line endings or encoding differ"}}
	}
	return f
}

// unedited is the finding for a file with no other content than today's. It compiles nothing.
func (q *question) unedited(since *model.Baseline, recorded recordedContent, kernels []*project.Kernel) model.Explanation {
	f := model.Explanation{Verdict: model.WhyUnchanged, Summary: q.shown + " has not changed since kdev first saw it"}
	f.Fix = fmt.Sprintf("save it, and check that your editor has %s open and not a copy; for an older edit, ask `kdev why %s:LINE`", q.path, workspace.Quote(q.shown))
	if recorded == neverBuilt {
		f = unknown(model.AtSaved, "neither kdev nor git has an earlier version of "+q.shown+" to compare with",
			fmt.Sprintf("ask about the edited line with `kdev why %s:LINE`, or edit the file and ask again", workspace.Quote(q.shown)))
	} else if since != nil {
		f.Summary = q.shown + " is the same as in " + since.Name
	}
	if info, err := os.Stat(q.path); err == nil {
		f.Evidence = []model.Evidence{{File: q.shown, Text: "last written on " + clock(info.ModTime())}}
	}
	dir, name := filepath.Split(q.path)
	for _, unsaved := range []string{"." + name + ".swp", ".#" + name, "#" + name + "#"} {
		if _, err := os.Lstat(dir + unsaved); err == nil {
			f.Evidence = append(f.Evidence, model.Evidence{File: q.w.Show(dir + unsaved), Text: "an editor has the file open, perhaps with unsaved changes"})
		}
	}
	// A kernel has its source's name, so the question may be about the kernel.
	own := lists.Keep(kernels, func(k *project.Kernel) bool { return k.Source == q.shown })
	for i, k := range lists.First(own, maxFacts) {
		built := q.check(k)
		rebuild := q.lastRebuild(k, built)
		if rebuild.Verdict == model.WhyCompileFailed || rebuild.Verdict == model.WhyGeneratorDrift || rebuild.Verdict == model.WhyGeneratedFile {
			noteGuessedFlags(&rebuild, []*project.Kernel{k})
			return rebuild
		}
		f.Evidence = append(f.Evidence, rebuild.Evidence...)
		if i == 0 && rebuild.Verdict != model.WhyUnchanged {
			f.Summary, f.Fix = f.Summary+"; "+rebuild.Summary, rebuild.Fix
		}
	}
	if len(own) == 0 {
		f.Evidence = append(f.Evidence, q.knownFailures(kernels)...)
	}
	return f
}

// knownFailures names the kernels that are known to be broken, whatever the edit did.
func (q *question) knownFailures(kernels []*project.Kernel) (facts []model.Evidence) {
	checker := q.w.Engine.NewChecker()
	for _, k := range kernels {
		if len(facts) >= maxFacts || q.w.History.Kernel(k.Name).Failure == nil {
			continue
		}
		if built := q.w.Builder().Check(checker, k); built.Result.Status == engine.Failed && built.Kernel.State == model.Failed {
			fact := firstError(built)
			fact.Text = k.Name + " does not compile: " + fact.Text
			facts = lists.AppendNew(append(facts, fact), q.sinceLastGood(k, built)...)
		}
	}
	return facts
}
