// Package baseline finds the earlier states of a project's sources that why and audit compare with:
// a build in the history, a mark, or a commit.
package baseline

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Baseline is an earlier state of one kernel's sources.
type Baseline struct {
	Name string // within a sentence: "build 3", "git's HEAD"
	// Changes holds what the files were, where that differs from today. A sandbox compiles them as they are.
	Changes sandbox.Changes
	// Build is the kernel's build of that state; nil if there is none, as for a commit.
	Build *history.Build
	// SameCommand says that Build was made with today's command.
	SameCommand bool
	// Partial says that the history has lost some of the texts, so Changes may lack files.
	Partial bool
}

// Describe words the sources for someone who does not know kdev's build numbers.
func (b Baseline) Describe() string {
	if b.Build != nil {
		return fmt.Sprintf("the sources as they were on %s (%s)", b.Build.Time.Local().Format("Jan 2 at 15:04"), b.Name)
	}
	return "the sources of " + b.Name
}

// OfBuild returns the sources of one of a kernel's builds.
func OfBuild(w *workspace.Workspace, k *project.Kernel, build *history.Build) Baseline {
	inputs, known := w.History.Inputs(build.Inputs)
	b := Baseline{
		Name: fmt.Sprintf("build %d", build.Number), Changes: sandbox.Changes{}, Build: build,
		SameCommand: slices.Equal(inputs.Recipe, w.Request(k).Recipe()), Partial: !known,
	}
	b.addChanges(w, inputs.Sources)
	return b
}

// addChanges takes texts in the history, by path.
func (b *Baseline) addChanges(w *workspace.Workspace, sources map[string]cache.Blob) {
	checker := w.Engine.NewChecker()
	for path, blob := range sources {
		if now, _ := checker.Sum(path); now == blob.Sum {
			continue
		}
		text, err := w.History.Text(blob)
		if err != nil {
			slog.Debug("the history has lost a source", "path", path, "baseline", b.Name, "error", err)
			b.Partial = true
			continue
		}
		b.Changes[path] = append([]byte{}, text...) // nil would remove the file.
	}
}

// Stored returns the machine code of one of a kernel's builds, and the path of its artifact.
func Stored(w *workspace.Workspace, k *project.Kernel, build *history.Build) (*sandbox.Result, error) {
	path, found := w.History.ArtifactPath(build)
	if !found {
		return nil, fmt.Errorf("build %d is no longer in the cache; choose a later one", build.Number)
	}
	code, err := w.History.Code(build.Artifact, path, workspace.Producer(k))
	return &sandbox.Result{Code: code, Artifact: path}, err
}

// Compiled returns a kernel's machine code at the baseline: that of its build, or else what today's command makes
// of its sources. files are those that the kernel may read.
func (b Baseline) Compiled(ctx context.Context, w *workspace.Workspace, k *project.Kernel, files []string) (*sandbox.Result, error) {
	if b.Build != nil {
		return Stored(w, k, b.Build)
	}
	box, err := sandbox.Open(ctx, w, k, files)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	return box.Compile(ctx, b.Changes)
}

// Edits gives, for each file whose tokens have changed since, the first line that differs, as it is now.
func (b Baseline) Edits(root string) (edits []model.Evidence) {
	for _, path := range slices.Sorted(maps.Keys(b.Changes)) {
		if edit, found := FirstEdit(root, path, b.Changes[path]); found {
			edits = append(edits, edit)
		}
	}
	return edits
}

// FirstEdit quotes the first line at which a file's tokens differ from what they were. It reports false if none do.
func FirstEdit(root, path string, was []byte) (model.Evidence, bool) {
	edit := model.Evidence{File: record.Show(root, path)}
	text, err := os.ReadFile(path)
	if err != nil {
		edit.Text = "removed"
		return edit, true
	}
	at, differs := syntax.Parse(path, text).FirstDifference(syntax.Parse(path, was))
	switch {
	case !differs && (!lang.IsPython(path) || slices.Equal(model.SplitLines(was), model.SplitLines(text))): // Indentation is code there.
		return model.Evidence{}, false
	case at.Token == len(at.Tokens) || bytes.IndexByte(text, 0) >= 0:
		edit.Text = "changed"
	default:
		line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:at.Offset()], '\n')+1:], []byte("\n"))
		edit.Line, edit.Text = at.Line(), fmt.Sprintf("`%.80s`", strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(string(line), "\uFEFF"), "?")))
	}
	return edit, true
}
