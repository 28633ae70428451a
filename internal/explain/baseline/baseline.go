// Package baseline finds the earlier states of a project's sources that why and audit compare with:
// a build in the history, or a commit.
package baseline

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/explain/sandbox"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Baseline is an earlier state of one kernel's sources.
type Baseline struct {
	Name string // within a sentence: "build 3", "git's HEAD"
	// Changes holds what the files were, where that differs from today. A sandbox compiles them as they are.
	Changes sandbox.Changes
	// Build is the kernel's build of that state; nil for a commit.
	Build *history.Build
	// SameCommand says that Build was made with today's command.
	SameCommand bool
	// Partial says that the history has lost some of the texts, so Changes may lack files.
	Partial bool
}

// OfBuild returns the sources of one of a kernel's builds.
func OfBuild(w *workspace.Workspace, k *project.Kernel, build *history.Build) Baseline {
	inputs, known := w.History.Inputs(build.Inputs)
	b := Baseline{
		Name: fmt.Sprintf("build %d", build.Number), Changes: sandbox.Changes{}, Build: build,
		SameCommand: slices.Equal(inputs.Recipe, w.Request(k).Recipe()), Partial: !known,
	}
	checker := w.Engine.NewChecker()
	for path, blob := range inputs.Sources {
		if now, _ := checker.Sum(path); now == blob.Sum {
			continue
		}
		text, err := w.History.Text(blob)
		if err != nil {
			slog.Debug("the history has lost a source", "path", path, "build", build.Number, "error", err)
			b.Partial = true
			continue
		}
		b.Changes[path] = append([]byte{}, text...) // nil would remove the file.
	}
	return b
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
	before, after := cpp.NewLexer(was), cpp.NewLexer(text)
	for {
		old, token := before.Next(), after.Next()
		switch {
		case token.Kind == cpp.EOF && old.Kind == cpp.EOF:
			return model.Evidence{}, false
		case token.Text() == old.Text():
		case token.Kind == cpp.EOF || bytes.IndexByte(text, 0) >= 0:
			edit.Text = "changed"
			return edit, true
		default:
			line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:token.Offset], '\n')+1:], []byte("\n"))
			edit.Line, edit.Text = token.Line, fmt.Sprintf("`%.80s`", strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(string(line), "\uFEFF"), "?")))
			return edit, true
		}
	}
}
