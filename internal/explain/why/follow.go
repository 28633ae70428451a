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
	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	lacksIt := func(found model.Finding) bool { return found.Old() && !found.DeviceCurrent }
	files, processes := lists.Keep(trail.Files, lacksIt), lists.Keep(trail.Processes, lacksIt)
	switch {
	case len(files) > 0:
		f.Verdict, f.Summary, f.Fix = model.WhyStaleConsumer, f.Summary+", but "+oldFile(files[0]), fixesOf(files)
	case len(processes) > 0:
		f.Verdict, f.Fix = model.WhyStaleProcess, processes[0].Fix
		f.Summary += ", but a running process still has the old " + processes[0].Path
	case slices.ContainsFunc(trail.Files, model.Finding.Old):
		behind := lists.Keep(trail.Files, model.Finding.Old)
		f.Summary, f.Fix = f.Summary+"; "+behind[0].Path+" has that, but its host code is from before another edit", fixesOf(behind)
	}
	addTrail(f, trail)
	hasIt := func(found model.Finding) bool { return found.Verdict == model.AuditCurrent || found.DeviceCurrent }
	f.Delivered = slices.ContainsFunc(trail.Files, hasIt) || len(k.Loads) == 0 && k.Publish != "" || len(processes) > 0
	f.Loaded = slices.ContainsFunc(trail.Processes, hasIt)
	q.observe(ctx, k, built, earlier, f)
	return nil
}

// followHost says whether the programs that hold a kernel have an edit to its host side.
func (q *question) followHost(ctx context.Context, k *project.Kernel, f *model.Explanation) error {
	trail, err := audit.Follow(ctx, q.w, k, nil)
	if err != nil {
		return err
	}
	files, processes := lists.Keep(trail.Files, model.Finding.Old), lists.Keep(trail.Processes, model.Finding.Old)
	unsure := lists.Keep(trail.Files, func(found model.Finding) bool { return found.Verdict == model.AuditUnknown })
	programs := lists.Keep(trail.Files, func(found model.Finding) bool { return found.Verdict == model.AuditCurrent && found.HostCurrent })
	switch {
	case len(files) > 0:
		f.Summary, f.Fix = f.Summary+"; "+oldFile(files[0]), fixesOf(files)
	case len(processes) > 0:
		f.Summary, f.Fix = f.Summary+"; a running process still has the old "+processes[0].Path, processes[0].Fix
	case len(unsure) > 0:
		f.Summary += "; kdev cannot tell whether " + unsure[0].Path + " has the edit"
	case len(programs) > 0:
		var paths []string
		for _, program := range programs {
			paths = append(paths, program.Path)
		}
		f.Summary, f.Fix = f.Summary+"; the edit is in "+list(paths), "nothing"
	}
	addTrail(f, trail)
	return nil
}

func oldFile(file model.Finding) string {
	role, state := "which the program loads", "is old"
	if file.BuildOutput {
		role = "which your build makes"
	}
	if file.Evidence == model.ByTime {
		state = "looks old by its date"
	}
	return fmt.Sprintf("%s, %s, %s", file.Path, role, state)
}

// fixesOf joins the files' fixes, without one that another already holds.
func fixesOf(files []model.Finding) string {
	var fixes []string
	for _, file := range files {
		if !slices.ContainsFunc(files, func(other model.Finding) bool { return other.Fix != file.Fix && strings.Contains(other.Fix, file.Fix) }) {
			fixes = lists.AppendNew(fixes, file.Fix)
		}
	}
	return strings.Join(fixes, " && ")
}

// addTrail adds every old file to the evidence, and a few of the others.
func addTrail(f *model.Explanation, trail audit.Trail) {
	all := slices.Concat(trail.Files, trail.Processes)
	others := lists.Keep(all, func(found model.Finding) bool { return !found.Old() && found.Verdict != model.AuditOrphan })
	for _, found := range slices.Concat(lists.Keep(all, model.Finding.Old), lists.First(others, maxFacts)) {
		f.Evidence = append(f.Evidence, found.Fact())
	}
}
