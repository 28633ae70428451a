package why

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// View returns a file's lines as one kernel's compiler sees them.
func View(ctx context.Context, w *workspace.Workspace, path, kernel string) (*model.Source, error) {
	q, t, err := openText(w, path, Options{Kernels: []string{kernel}})
	if err != nil {
		return nil, err
	}
	source := &model.Source{File: q.shown, Kernel: kernel, Lines: []model.SourceLine{}}
	for i, line := range model.SplitLines(t.Src) {
		source.Lines = append(source.Lines, model.SourceLine{Number: i + 1, Text: line, State: model.LineUnknown})
	}
	if err := q.annotate(ctx, source, t, w.Kernel(kernel)); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		source.Notes = append(source.Notes, w.Explain(err))
	}
	return source, nil
}

func (q *question) annotate(ctx context.Context, source *model.Source, t *syntax.File, k *project.Kernel) error {
	built, err := q.build(ctx, k)
	if err != nil {
		return err
	} else if built.Result.Status == engine.Missing {
		return fmt.Errorf("%s cannot be compiled here: %s", k.Name, built.Kernel.Reason)
	} else if lang.IsPython(q.path) {
		return q.annotateFromArtifact(ctx, source, t, k, built)
	}
	x, err := q.open(ctx, k, built)
	if err != nil {
		return err
	}
	defer x.Close()
	s, err := x.survey(ctx, t)
	if err != nil {
		return fmt.Errorf("kdev cannot tell which lines are active: %w", err)
	}
	for i := range source.Lines {
		source.Lines[i].State = s.stateOfLine(i + 1)
	}
	code, err := x.Lines(ctx, q.path)
	if err != nil {
		return fmt.Errorf("kdev cannot tell which lines give instructions: %w", err)
	}
	addCode(source, code)
	return nil
}

func addCode(source *model.Source, code []model.LineCode) {
	for _, c := range code {
		if c.Line >= 1 && c.Line <= len(source.Lines) {
			source.Lines[c.Line-1].Instructions += len(c.Instructions)
			source.Lines[c.Line-1].Code = append(source.Lines[c.Line-1].Code, c)
		}
	}
}

// annotateFromArtifact is for a compiler that always writes line tables. A cutoff keeps those
// of an earlier text, so they count only if the artifact was once compiled from this one.
func (q *question) annotateFromArtifact(ctx context.Context, source *model.Source, t *syntax.File, k *project.Kernel, built *workspace.Report) error {
	if built.Result.Status != engine.Good {
		return fmt.Errorf("%s does not compile: %s", k.Name, firstError(built))
	}
	if !slices.ContainsFunc(built.History.Builds, func(b history.Build) bool {
		if b.Outcome != model.Compiled || b.Artifact != built.Result.Artifact {
			return false
		}
		inputs, _ := q.w.History.Inputs(b.Inputs) // Lost ones match no text.
		return inputs.Sources[q.path].Sum == digest.Of(t.Src)
	}) {
		return fmt.Errorf("the line tables of %s may be of an earlier text, since the last edit needed no compile", k.Name)
	}
	code, err := gpubin.SourceLines(ctx, built.Kernel.Artifact, sandbox.ListingOptions(k))
	addCode(source, slices.DeleteFunc(code, func(c model.LineCode) bool { return filesys.Real(c.File) != q.path }))
	return err
}
