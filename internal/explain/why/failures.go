package why

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func firstError(built *workspace.Report) model.Evidence {
	if d := model.FirstError(built.Kernel.Diagnostics); d != nil {
		return model.Evidence{File: d.File, Line: d.Line, Text: d.Message}
	}
	return model.Evidence{Text: built.Kernel.Reason}
}

// failed is the finding for a kernel that does not compile. It runs no compiler.
func (q *question) failed(k *project.Kernel, built *workspace.Report) model.Explanation {
	return model.Explanation{
		Verdict: model.WhyCompileFailed, Summary: k.Name + " does not compile", Evidence: append([]model.Evidence{firstError(built)}, q.sinceLastGood(k, built)...),
		Fix: "mend the error; `kdev log " + workspace.Quote(k.Name) + "` has all that the compiler said",
	}
}

// unbuilt explains a kernel that has no good build now. It reports false if it has one.
func (q *question) unbuilt(k *project.Kernel, built *workspace.Report) (model.KernelVerdict, bool) {
	switch {
	case built.Kernel.State == model.Unavailable:
		return model.KernelVerdict{Explanation: unavailable(k, built)}, true
	case built.Result.Status != engine.Good:
		return model.KernelVerdict{Explanation: q.failed(k, built)}, true
	}
	return model.KernelVerdict{}, false
}

// sinceLastGood lists what has changed since a kernel last compiled, but for the edit in question.
func (q *question) sinceLastGood(k *project.Kernel, built *workspace.Report) []model.Evidence {
	last := built.History.Last()
	if last == nil {
		return nil
	}
	facts := []model.Evidence{{Text: "its last good build is from " + clock(last.Time)}}
	if inputs, kept := q.w.History.Inputs(last.Inputs); kept {
		if change := workspace.RecipeChange(inputs.Recipe, q.w.Request(k).Recipe()); change != "" {
			facts = append(facts, model.Evidence{Text: "since then, " + change})
		}
	}
	changes := baseline.OfBuild(q.w, k, last).Changes
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		for _, edit := range q.otherEdits(path, changes[path]) {
			edit.Text = "since then, " + edit.Text
			facts = append(facts, edit)
		}
	}
	return lists.First(facts, 2*maxFacts)
}

// otherEdits words how a file has changed from an earlier content, but for the edit in question.
func (q *question) otherEdits(path string, was []byte) (facts []model.Evidence) {
	now, err := os.ReadFile(path)
	if path == q.path && q.edit != nil {
		now = q.edit.Before.Src
	} else if err != nil {
		return []model.Evidence{{File: q.w.Show(path), Text: "it was removed"}}
	}
	e := syntax.NewEdit(syntax.Parse(path, was), syntax.Parse(path, now))
	for _, h := range lists.First(e.Hunks, maxFacts) {
		region := e.Region(h)
		facts = append(facts, model.Evidence{File: q.w.Show(path), Line: region.Line, Text: describeChange(region)})
	}
	return facts
}

// broken is the finding for a kernel that does not compile today. before is how it fares without the edit.
func (x *experiment) broken(ctx context.Context, before *sandbox.Result) model.Explanation {
	f := x.failed(x.kernel, x.built)
	consequence := ""
	if x.built.History.Last() != nil {
		consequence = ", so whatever loads it still gets the last good binary"
	}
	switch {
	case before.Code != nil:
		f.Summary = "the edit broke " + x.kernel.Name + consequence
	case x.built.Kernel.State == model.Unavailable:
		return unavailable(x.kernel, x.built)
	default:
		f.Summary, f.SetAside = x.kernel.Name+" does not compile, with or without this edit"+consequence, true
		x.blame(ctx, &f)
	}
	return f
}

// blame looks for the other edit that broke a kernel, by taking back each file that has changed since it last compiled.
func (x *experiment) blame(ctx context.Context, f *model.Explanation) {
	changes := x.lastGood()
	if changes == nil {
		changes = x.atHead(ctx)
	}
	tried := 0
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		edits := x.otherEdits(path, changes[path])
		if len(edits) == 0 || tried == maxFacts && !x.opts.All {
			continue
		}
		tried++
		undone := sandbox.Changes{x.path: x.edit.Before.Src}
		undone[path] = changes[path]
		if without, err := x.Compile(ctx, undone); err == nil && without.Code != nil {
			f.Summary += fmt.Sprintf("; the earlier edit to %s broke it", edits[0].Place())
			f.Fix = fmt.Sprintf("undo the edit at %s, or %s", edits[0].Place(), f.Fix)
			if x.built.History.Last() == nil { // Else they are listed already.
				f.Evidence = append(f.Evidence, edits...)
			}
			return
		}
	}
}

// unavailable is the finding for a kernel that cannot be compiled here.
func unavailable(k *project.Kernel, built *workspace.Report) model.Explanation {
	f := unknown(model.AtCompiled, fmt.Sprintf("%s cannot be compiled here: %s", k.Name, built.Kernel.Reason), "give its flags under [[kernel]] in kdev.toml, or run your build once under `kdev run`")
	f.SetAside = true
	if k.Blocked != "" {
		f.Fix = "see `kdev doctor`"
	} else if k.Job.Program == "" {
		f.Fix = k.Job.Family.Info().Install
	}
	return f
}
