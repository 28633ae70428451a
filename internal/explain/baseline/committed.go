package baseline

import (
	"context"
	"log/slog"
	"slices"

	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// TryCommitted is a workspace.TryCommitted that asks git for HEAD.
func TryCommitted(ctx context.Context, w *workspace.Workspace, k *project.Kernel, files []string) workspace.Committed {
	source := filesys.Real(k.Job.Source)
	files = slices.DeleteFunc(append(slices.Clone(files), source), func(path string) bool { return !filesys.Within(path, w.Root) })
	contents := committed(ctx, Head, files)
	if _, tracked := contents[source]; !tracked {
		return workspace.NotCommitted
	}
	head := Baseline{Changes: changed(contents)}
	if len(head.Changes) == 0 {
		return workspace.Unedited
	}
	switch result, err := head.Compiled(ctx, w, k, slices.DeleteFunc(files, func(path string) bool { return !filesys.IsFile(path) })); {
	case err != nil:
		slog.Debug("the committed sources cannot be compiled", "kernel", k.Name, "error", err)
		return workspace.NotCommitted
	case result.Code == nil:
		return workspace.CommittedFails
	}
	return workspace.CommittedCompiles
}
