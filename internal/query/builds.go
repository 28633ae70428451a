package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// builds is what can be compared of one kernel. Its methods compile nothing unless they say so.
type builds struct {
	ws     *workspace.Workspace
	kernel *project.Kernel
	// all holds the builds in the history and those that marks keep, oldest first.
	all []history.Build
	// marks gives the names of the marks that have a build, by its number.
	marks map[int][]string
}

// buildsOf lists a kernel's builds. Its error is a *workspace.NoMatchError.
func buildsOf(ws *workspace.Workspace, kernel string) (*builds, error) {
	b := &builds{ws: ws, kernel: ws.Kernel(kernel), all: ws.History.Kernel(kernel).Builds, marks: map[int][]string{}}
	if b.kernel == nil {
		return nil, workspace.NoKernel(kernel)
	}
	marks, err := ws.History.Marks()
	debuglog.Ignore(err, "list the marks")
	for _, mark := range marks {
		build, marked := mark.Builds[kernel]
		if !marked {
			continue
		}
		switch i, listed := slices.BinarySearchFunc(b.all, build.Number, func(b history.Build, n int) int { return b.Number - n }); {
		case !listed:
			b.all = slices.Insert(b.all, i, build)
		case b.all[i].Artifact != build.Artifact:
			continue // The history was lost, and its numbers began again.
		}
		b.marks[build.Number] = append(b.marks[build.Number], mark.Name)
	}
	return b, nil
}

// past gives each build its device code and its marks.
func (b *builds) past() *view.Past {
	past := &view.Past{}
	for _, build := range b.all {
		shown := &view.Build{Build: build.Shown()}
		shown.Code, _ = b.ws.Results().Code(b.kernel, &build) // One that is lost is listed without it.
		for _, mark := range slices.Sorted(slices.Values(b.marks[build.Number])) {
			if mark == model.BaselineMark(b.kernel.Name) {
				shown.IsBaseline = true
			} else {
				shown.Marks = append(shown.Marks, mark)
			}
		}
		past.Builds = append(past.Builds, shown)
	}
	return past
}

// diff compares two builds by their numbers.
func (b *builds) diff(ctx context.Context, from, to int) (*model.BuildDiff, error) {
	before, errBefore := baseline.Numbered(b.all, from)
	after, errAfter := baseline.Numbered(b.all, to)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	return why.DiffStored(ctx, b.ws, b.kernel, before, after)
}

// stored returns a build by its number, with its binary. It is an error if the cache has lost that.
func (b *builds) stored(number int) (*history.Build, *sandbox.Result, error) {
	build, err := baseline.Numbered(b.all, number)
	if err != nil {
		return nil, nil, err
	}
	stored, err := baseline.Stored(b.ws, b.kernel, build)
	return build, stored, err
}
