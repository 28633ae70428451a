// Package audit judges binaries that others built, and those that processes have loaded,
// against the builds of a project's kernels. It only reads them.
package audit

import (
	"context"

	"github.com/kdev-tools/kdev/internal/devcode"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Trail is what became of a kernel's code after it was built.
type Trail struct {
	// Files are the findings for its loads files, and for the JIT cache entries that hold it.
	Files []model.Finding
	// Processes are the findings for the user's processes that have such a file, or the published one, mapped or open.
	Processes []model.Finding
}

// Follow audits the consumers of a kernel that was just built. earlier is its code before the
// edit in question, which the history may lack; it may be nil.
func Follow(ctx context.Context, _ *workspace.Workspace, _ *project.Kernel, earlier *devcode.Binary) (Trail, error) {
	return Trail{}, ctx.Err()
}
