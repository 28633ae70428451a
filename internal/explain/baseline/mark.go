package baseline

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxMarkBuilds keeps a mark in a large tree from starting a thousand compiles.
const maxMarkBuilds = 16

// Mark names the project's current builds and sources, in place of any mark with that name. It first builds some of the
// stale kernels; the rest, and those that fail, are marked by their sources alone. It is safe beside a server's loop.
func Mark(ctx context.Context, w *workspace.Workspace, name string) (model.Mark, error) {
	if strings.Trim(name, "0123456789") == "" || name == Head || name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) {
		return model.Mark{}, &workspace.NoMatchError{Message: fmt.Sprintf("%q cannot name a mark; use one word that is not a number or HEAD", name)}
	}
	graph := GraphOf(w.Project.Kernels)
	reports, err := bringUpToDate(ctx, w, graph)
	if err != nil {
		return model.Mark{}, err
	}
	builds, files := map[string]history.Build{}, Sources(w, lang.IsSourceOrTemplate)
	var unbuilt []string
	for i, k := range w.Project.Kernels {
		if last := reports[i].History.Last(); last != nil && reports[i].Kernel.State == model.Fresh {
			builds[k.Name] = *last
			continue
		}
		read, _ := graph.Files(k.Name)
		files = append(files, slices.DeleteFunc(read, func(path string) bool { return !filesys.Within(path, w.Root) })...)
		unbuilt = append(unbuilt, fmt.Sprintf("%s (%s)", k.Name, reports[i].Kernel.State))
	}
	mark, err := w.History.SetMark(name, builds, lists.Distinct(files))
	shown := show(mark)
	if len(unbuilt) > 0 {
		shown.Notes = []string{"only the sources were marked for " + model.Some(unbuilt, 3)}
	}
	return shown, err
}

// bringUpToDate reports on each kernel, after building up to maxMarkBuilds stale ones: first those that were built before.
func bringUpToDate(ctx context.Context, w *workspace.Workspace, graph *depgraph.Graph) ([]*workspace.Report, error) {
	reports, checker := make([]*workspace.Report, len(w.Project.Kernels)), w.Engine.NewChecker()
	var stale []int
	for i, k := range w.Project.Kernels {
		reports[i] = w.Builder().Check(checker, k)
		if reports[i].Kernel.State == model.Stale {
			stale = append(stale, i)
		}
	}
	slices.SortStableFunc(stale, func(a, b int) int { return len(reports[b].History.Builds) - len(reports[a].History.Builds) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(w.Slots())
	for _, i := range lists.First(stale, maxMarkBuilds) {
		k := w.Project.Kernels[i]
		read, _ := graph.Files(k.Name)
		group.Go(func() (err error) {
			reports[i], err = w.Builder().Build(ctx, k, w.Request(k), read)
			return err
		})
	}
	return reports, group.Wait()
}

// Marks lists the project's marks, oldest first. It never returns nil.
func Marks(w *workspace.Workspace) ([]model.Mark, error) {
	marks, err := w.History.Marks()
	shown := []model.Mark{}
	for _, mark := range marks {
		shown = append(shown, show(mark))
	}
	return shown, err
}

func show(mark history.Mark) model.Mark {
	shown := model.Mark{Name: mark.Name, Time: mark.Time, Builds: map[string]int{}}
	for kernel, build := range mark.Builds {
		shown.Builds[kernel] = build.Number
	}
	return shown
}

// GraphOf returns a new graph of some kernels, which its caller may use beside a server's.
func GraphOf(kernels []*project.Kernel) *depgraph.Graph {
	graph, units := depgraph.New(), map[string]depgraph.Unit{}
	for _, k := range kernels {
		units[k.Name] = depgraph.UnitOf(k.Job)
	}
	graph.Set(units)
	return graph
}

// Sources lists the wanted files in the folders that discovery enters, without links.
func Sources(w *workspace.Workspace, wanted func(path string) bool) (paths []string) {
	_ = filepath.WalkDir(w.Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // A folder that cannot be read has no sources.
		case entry.IsDir() && w.Project.SkipFolder(path):
			return filepath.SkipDir
		case entry.Type().IsRegular() && wanted(path):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
