package query

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Builds is what can be compared of one kernel. Its methods compile nothing unless they say so.
type Builds struct {
	ws     *workspace.Workspace
	kernel *project.Kernel
	// All holds the builds in the history and those that marks keep, oldest first.
	All []history.Build
	// Marks gives the number of the kernel's build in each mark that has one.
	Marks map[string]int
}

// BuildsOf lists a kernel's builds. Its error is a *workspace.NoMatchError.
func BuildsOf(ws *workspace.Workspace, kernel string) (*Builds, error) {
	b := &Builds{ws: ws, kernel: ws.Kernel(kernel), All: ws.History.Kernel(kernel).Builds, Marks: map[string]int{}}
	if b.kernel == nil {
		return nil, workspace.NoKernel(kernel)
	}
	marks, err := ws.History.Marks()
	if err != nil {
		slog.Debug("cannot list the marks", "error", err)
	}
	for _, mark := range marks {
		build, marked := mark.Builds[kernel]
		if !marked {
			continue
		}
		switch i, listed := slices.BinarySearchFunc(b.All, build.Number, func(b history.Build, n int) int { return b.Number - n }); {
		case !listed:
			b.All = slices.Insert(b.All, i, build)
		case b.All[i].Artifact != build.Artifact:
			continue // The history was lost, and its numbers began again.
		}
		b.Marks[mark.Name] = build.Number
	}
	return b, nil
}

// Functions returns the device code of a build, or nil if that is lost.
func (b *Builds) Functions(build *history.Build) *gpubin.Binary {
	code, _ := b.ws.Results().Code(b.kernel, build)
	return code
}

// Diff compares two builds by their numbers.
func (b *Builds) Diff(ctx context.Context, from, to int) (*model.BuildDiff, error) {
	before, errBefore := baseline.Numbered(b.All, from)
	after, errAfter := baseline.Numbered(b.All, to)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	return why.DiffStored(ctx, b.ws, b.kernel, before, after)
}

// SetBaseline marks one build as the kernel's baseline, with today's text for the files that it did not read.
func (b *Builds) SetBaseline(number int) error {
	build, err := baseline.Numbered(b.All, number)
	if err != nil {
		return err
	}
	if _, err := baseline.Stored(b.ws, b.kernel, build); err != nil {
		return err
	}
	_, err = b.ws.History.SetMark(model.BaselineMark(b.kernel.Name), map[string]history.Build{b.kernel.Name: *build}, baseline.Sources(b.ws, lang.IsSource))
	return err
}

// ClearBaseline undoes SetBaseline.
func (b *Builds) ClearBaseline() error {
	return b.ws.History.DeleteMark(model.BaselineMark(b.kernel.Name))
}
