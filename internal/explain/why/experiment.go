package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// experiment compiles variations of one kernel, to answer a question for it.
type experiment struct {
	*question
	*sandbox.Sandbox
	kernel  *project.Kernel
	built   *workspace.Report
	pair    *buildPair // nil if the history lacks it
	surveys map[*syntax.File]*survey
	// edit is the question's, unless this kernel needs an older baseline.
	edit *syntax.Edit
}

// newExperiment returns one without a sandbox, which can only compare builds.
func (q *question) newExperiment(k *project.Kernel, built *workspace.Report) *experiment {
	return &experiment{question: q, kernel: k, built: built, pair: q.pairs[k], surveys: map[*syntax.File]*survey{}, edit: q.edit}
}

// open starts an experiment on a kernel that was just built. The caller closes it.
func (q *question) open(ctx context.Context, k *project.Kernel, built *workspace.Report) (x *experiment, err error) {
	x = q.newExperiment(k, built)
	x.Sandbox, err = sandbox.Open(ctx, q.w, k, slices.Concat(q.scanned(k), sandbox.Sources(built.Result)), q.path)
	return x, err
}

// compileWith compiles the kernel with another content for the file in question.
func (x *experiment) compileWith(ctx context.Context, content []byte) (*sandbox.Result, error) {
	return x.Compile(ctx, sandbox.Changes{x.path: content})
}

// reads reports whether a result may depend on what a file holds.
func reads(result *engine.Result, real string) bool {
	if result.Record == nil || result.Incomplete || result.Unproven != "" {
		return true
	}
	read, _ := result.Record.Paths()
	return slices.ContainsFunc(read, func(path string) bool { return filesys.Real(path) == real })
}

// differing lists the entry points that are not the same in two binaries.
func differing(before, after *gpubin.Binary) []model.Delta {
	return model.Differing(gpubin.Compare(before, after))
}

// compareCode returns the entry points that differ, and whether the two binaries run alike.
func (x *experiment) compareCode(ctx context.Context, a, b *sandbox.Result) (deltas []model.Delta, alike bool) {
	if gpubin.Equal(a.Code, b.Code) {
		return nil, true
	}
	deltas = differing(a.Code, b.Code)
	if a.Code == nil || b.Code == nil {
		return deltas, false
	}
	if x.kernel.Job.CheckOnly() {
		deltas = x.dropUntouched(ctx, deltas, a, b)
	}
	return deltas, len(deltas) == 0 && a.Code.Closed() && b.Code.Closed()
}

func (x *experiment) alike(ctx context.Context, a, b *sandbox.Result) bool {
	_, alike := x.compareCode(ctx, a, b)
	return alike
}

// compileToday compiles today's sources in the sandbox, for comparison with its other results.
func (x *experiment) compileToday(ctx context.Context) (*sandbox.Result, error) {
	today, err := x.compileWith(ctx, x.edit.After.Src)
	if err == nil && today.Code == nil {
		err = fmt.Errorf("it compiles in the project, but not in kdev's mirror of it: %s", today.Failure)
	}
	return today, err
}

// hasHostCode reports whether the kernel's language has code for the host too.
func (x *experiment) hasHostCode() bool {
	return x.kernel.Job.Language.Traits().HasHostCode
}
