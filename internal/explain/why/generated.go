package why

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/generate"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func generated(e *generate.Explanation) Finding {
	f := Finding{Verdict: Verdict(e.Verdict), Summary: e.Summary, Fix: e.Fix}
	for _, text := range e.Evidence {
		f.Evidence = append(f.Evidence, Evidence{Text: text})
	}
	return f
}

// overwritten reports how a generator or a bundle stands between the file and its effect.
func (q *inquiry) overwritten() (Finding, bool) {
	if e := q.w.Generators().Explain(q.path); e != nil {
		return generated(e), true
	}
	for _, k := range q.w.Project.Kernels {
		if k.Bundle == nil || k.Publish == "" || filesys.Real(k.Publish) != q.path {
			continue
		}
		var parts []string
		for _, path := range k.Bundle.Files() {
			parts = append(parts, q.w.Show(path))
		}
		return Finding{
			Verdict: GeneratedFile, Summary: fmt.Sprintf("%s is joined from the parts of %s, and each build overwrites it", q.shown, k.Name),
			Evidence: []Evidence{{config.FileName, k.Bundle.Line, "publishes the bundle there"}}, Fix: "make the change in " + list(parts),
		}, true
	}
	return Finding{}, false
}

func sameOutputs(input string) Finding {
	return Finding{
		Verdict: SameCode, Summary: "the generator makes the same files from the edited " + input, Fix: "check that the generator uses the lines that you edited",
		Evidence: []Evidence{{File: input, Text: "no kernel reads it but through a generator"}},
	}
}

// judgeOutputs follows an edit through generators that are in step: it also had the effect of what it made them write.
// indirect says that no kernel reads the file itself.
func (q *inquiry) judgeOutputs(ctx context.Context, r *Report, outputs []string, indirect bool) error {
	input, err := os.Stat(q.path)
	if err != nil {
		return err
	}
	for _, output := range outputs {
		if now, seen := q.w.History.See(filesys.Real(output)); !seen || now.Seen.Before(input.ModTime()) {
			continue // It already had this content.
		}
		made, err := File(ctx, q.w, output, q.opts)
		if err != nil {
			return err
		}
		if made.Verdict != Unchanged && (indirect || made.Verdict.weight() > r.Verdict.weight()) {
			r.Finding, r.Kernels, r.NotJudged, r.Regions, indirect = made.Finding, made.Kernels, made.NotJudged, nil, false
			r.Evidence = slices.Insert(r.Evidence, 0, Evidence{File: q.shown, Text: "a generator made " + made.Subject + " from it, so the verdict is on the change there"})
		}
	}
	return nil
}
