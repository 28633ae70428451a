package why

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// follow takes an effective edit on to the files that programs load, and to their processes.
func (q *question) follow(ctx context.Context, k *project.Kernel, built *workspace.Report, earlier *gpubin.Binary, f *model.Explanation) error {
	if built.Kernel.State == model.Failed { // It compiled, so publishing failed.
		f.Verdict, f.Summary, f.Fix = model.WhyStaleConsumer, f.Summary+", but kdev "+built.Kernel.Reason, "make that path writable, and run `kdev build`"
		return nil
	}
	trail, err := audit.Follow(ctx, q.w, k, earlier)
	if err != nil {
		return err
	}
	files, processes := model.StaleFindings(trail.Files), model.StaleFindings(trail.Processes)
	switch {
	case len(files) > 0:
		var fixes []string
		for _, file := range files {
			fixes = appendNew(fixes, file.Fix)
		}
		f.Verdict, f.Fix = model.WhyStaleConsumer, strings.Join(fixes, " && ")
		f.Summary += fmt.Sprintf(", but %s, which the program loads, ", files[0].Path)
		if files[0].Evidence == model.ByTime {
			f.Summary += "looks old by its date"
		} else {
			f.Summary += "is old"
		}
	case len(processes) > 0:
		f.Verdict, f.Fix = model.WhyStaleProcess, processes[0].Fix
		f.Summary += ", but a running process still has the old " + processes[0].Path
	}
	told := slices.DeleteFunc(slices.Concat(trail.Files, trail.Processes), func(found model.Finding) bool {
		return found.Verdict == model.AuditStale || found.Verdict == model.AuditOrphan
	})
	told = slices.Concat(files, processes, told[:min(len(told), maxFacts)])
	for _, found := range told {
		f.Evidence = append(f.Evidence, found.Fact())
	}
	current := func(found model.Finding) bool { return found.Verdict == model.AuditCurrent }
	f.Delivered = slices.ContainsFunc(trail.Files, current) || len(k.Loads) == 0 && k.Publish != "" || len(processes) > 0
	f.Loaded = slices.ContainsFunc(trail.Processes, current)
	q.observe(ctx, k, built, earlier, f)
	return nil
}
