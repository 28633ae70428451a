package why

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// generatorVerdict reports how a generator or a bundle stands between the file and its effect.
func (q *question) generatorVerdict() (model.Explanation, bool) {
	if e := q.w.Generators().Explain(q.path); e != nil {
		return *e, true
	}
	for _, k := range q.w.Project.Kernels {
		if k.Bundle == nil || k.Publish == "" || filesys.Real(k.Publish) != q.path {
			continue
		}
		return model.Explanation{
			Verdict: model.WhyGeneratedFile, Summary: fmt.Sprintf("%s is joined from the parts of %s, and each build overwrites it", q.shown, k.Name),
			Evidence: []model.Evidence{{File: config.FileName, Line: k.Bundle.Line, Text: "publishes the bundle there"}}, Fix: "make the change in " + list(lists.Map(k.Bundle.Files(), q.w.Show)),
		}, true
	}
	return model.Explanation{}, false
}

// driftIsNote reports whether the file is a drifted generator's input that kernels read too, so its edit has a verdict of its own.
func (q *question) driftIsNote(f model.Explanation, kernels []*project.Kernel) bool {
	return f.Verdict == model.WhyGeneratorDrift && len(kernels) > 0 && len(q.w.Generators().Reach(q.path)) > 0
}

// derived judges a file that was made from the one in question. Only its last save is known if git ignores it.
func (q *question) derived(ctx context.Context, path string) (*model.WhyReport, error) {
	inner := q.about(path)
	inner.opts.Early, inner.opts.SameCode, inner.isDerived = nil, nil, true
	if ref := q.opts.Since; ref != nil {
		if _, known, _ := ref.File(ctx, q.w, inner.path); !known {
			inner.opts.Since = nil
		}
	}
	return inner.file(ctx)
}

// adopt makes the verdict on a file that was made from the one in question the report's own.
func (q *question) adopt(r, made *model.WhyReport, how string) {
	r.Explanation, r.Kernels, r.NotJudged, r.Regions = made.Explanation, made.Kernels, made.NotJudged, nil
	r.Evidence = slices.Insert(r.Evidence, 0, model.Evidence{File: q.shown, Text: how})
}

func sameOutputs(input string) model.Explanation {
	return model.Explanation{
		Verdict: model.WhySameCode, Summary: "the generator makes the same files from the edited " + input, Fix: "check that the generator uses the lines that you edited",
		Evidence: []model.Evidence{{File: input, Text: "no kernel reads it but through a generator"}},
	}
}

// followGenerators follows an edit through generators that are in step: it also had the effect of what it made them write.
// indirect says that no kernel reads the file itself.
func (q *question) followGenerators(ctx context.Context, r *model.WhyReport, outputs []string, indirect bool) error {
	input, err := os.Stat(q.path)
	if err != nil {
		return err
	}
	edited := input.ModTime()
	if now, seen := q.w.History.See(q.path); seen && now.Seen.Before(edited) { // It was saved again, unchanged.
		edited = now.Seen
	}
	for _, output := range outputs {
		now, seen := q.w.History.See(filesys.Real(output))
		if !filesys.IsFile(output) || seen && q.opts.Since == nil && now.Seen.Before(edited) {
			continue // It is gone, or already had this content.
		}
		made, err := q.derived(ctx, output)
		if err != nil {
			return err
		}
		if made.Verdict != model.WhyUnchanged && (indirect || made.Verdict.Rank() > r.Verdict.Rank()) {
			q.adopt(r, made, "a generator made "+made.Subject+" from it, so the verdict is on the change there")
			indirect = false
		}
	}
	return nil
}
