package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/history"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// NoMatchError means that an argument names neither a kernel nor a file that reaches one.
type NoMatchError struct{ Message string }

func (e *NoMatchError) Error() string { return e.Message }

// Locate returns the absolute path of an argument: from dir if it is there, and else from the root,
// which is how kdev shows paths.
func (w *Workspace) Locate(dir, arg string) string {
	path := toolchain.Command{Dir: dir}.Abs(arg)
	if _, err := os.Lstat(path); err != nil {
		if _, err := os.Lstat(w.Abs(arg)); err == nil {
			path = w.Abs(arg)
		}
	}
	return filepath.Join(history.Real(filepath.Dir(path)), filepath.Base(path))
}

// Correct tells Graph what the compiler read for each kernel that was built before. Where that may
// have changed since, the scan counts too.
func (w *Workspace) Correct() {
	look := w.Engine.Look()
	for _, k := range w.Project.Kernels {
		last := w.History.Kernel(k.Name).Last()
		if last == nil || k.Job.Uncacheable != "" {
			continue
		}
		if rec, holds := w.Holds(look, k, last.Inputs); rec != nil {
			read, absent := rec.Paths()
			if w.Graph.Correct(k.Name, read, absent); !holds {
				w.Graph.Doubt(k.Name)
			}
		}
	}
}

// Affected returns the sorted names of the kernels that a file or folder reaches. It uses Graph.
func (w *Workspace) Affected(path string) []string {
	var names []string
	for _, path := range w.withGenerated(path) {
		names = append(names, w.Graph.Affected(path)...)
		for _, k := range w.Project.Kernels {
			if slices.Contains(k.Job.OptionFiles, path) || MatchesAny(k.Deps, path) {
				names = append(names, k.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// MatchesAny reports whether one of some absolute globs matches a path.
func MatchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

// Named returns the kernel that arg names, or the variants of the source that it names from dir.
func (w *Workspace) Named(dir, arg string) []*project.Kernel {
	var found []*project.Kernel
	source := w.Show(w.Locate(dir, arg))
	for _, k := range w.Project.Kernels {
		if k.Source == source || k.Name == w.Show(toolchain.Command{Dir: dir}.Abs(arg)) {
			found = append(found, k)
		}
	}
	if k := w.Kernel(arg); k != nil && found == nil {
		return []*project.Kernel{k}
	}
	return found
}

// Select returns the sorted names of the kernels that args name or reach. It uses Graph.
func (w *Workspace) Select(dir string, args []string) ([]string, error) {
	var names []string
	for _, arg := range args {
		from := len(names)
		for _, k := range w.Named(dir, arg) {
			names = append(names, k.Name)
		}
		if len(names) == from {
			names = append(names, w.Affected(w.Locate(dir, arg))...)
		}
		if len(names) == from {
			return nil, w.NoMatch(dir, arg)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// NoMatch explains why an argument selects no kernel.
func (w *Workspace) NoMatch(dir, arg string) error {
	if _, err := os.Stat(w.Locate(dir, arg)); err == nil {
		return &NoMatchError{fmt.Sprintf("%s is not a kernel, and reaches none; `kdev why %s` says more", arg, Quote(arg))}
	}
	var names []string
	for _, k := range w.Project.Kernels {
		if names = append(names, k.Name); strings.HasSuffix(k.Source, "/"+arg) {
			return &NoMatchError{fmt.Sprintf("no kernel or file is called %s; did you mean %s?", arg, k.Name)}
		}
	}
	if near := config.Nearest(arg, names); near != "" {
		return &NoMatchError{fmt.Sprintf("no kernel or file is called %s; did you mean %s?", arg, near)}
	}
	return &NoMatchError{fmt.Sprintf("no kernel or file is called %s; `kdev status` lists the kernels", arg)}
}
