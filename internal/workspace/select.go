package workspace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// NoMatchError means that an argument names neither a kernel nor a file that reaches one.
type NoMatchError struct{ Message string }

func (e *NoMatchError) Error() string { return e.Message }

// NoKernel is the error for an exact name that no kernel has.
func NoKernel(name string) error { return &NoMatchError{"no kernel is called " + name} }

// Finder finds the kernels that a path reaches, or that an argument names.
type Finder struct{ ws *Workspace }

// Locate returns the absolute path of an argument: from dir if it is there, and else from the root,
// which is how kdev shows paths.
func (f Finder) Locate(dir, arg string) string {
	path := toolchain.Command{Dir: dir}.Abs(arg)
	if _, err := os.Lstat(path); err != nil {
		if _, err := os.Lstat(f.ws.Abs(arg)); err == nil {
			path = f.ws.Abs(arg)
		}
	}
	return filepath.Join(filesys.Real(filepath.Dir(path)), filepath.Base(path))
}

// Correct tells Graph what the compiler read for each kernel that was built before. Where that may
// have changed since, the scan counts too.
func (f Finder) Correct() {
	checker := f.ws.Engine.NewChecker()
	for _, k := range f.ws.Project.Kernels {
		last := f.ws.History.Kernel(k.Name).Last()
		if last == nil || k.Job.Uncacheable != "" {
			continue
		}
		if rec, holds := f.ws.Builder().Holds(checker, k, last.Inputs); rec != nil {
			read, absent := rec.Paths()
			f.ws.Graph.Correct(k.Name, read, absent)
			if !holds {
				f.ws.Graph.MarkStale(k.Name)
			}
		}
	}
}

// Affected returns the sorted names of the kernels that a file or folder reaches.
func (f Finder) Affected(path string) []string {
	var names []string
	for _, path := range append([]string{path}, slices.Sorted(maps.Keys(f.ws.Generators().Reach(path)))...) {
		names = append(names, f.ws.Graph.Affected(path)...)
		for _, k := range f.ws.Project.Kernels {
			if slices.Contains(k.Job.OptionFiles, path) || MatchesAny(k.Deps, path) {
				names = append(names, k.Name)
			}
		}
	}
	return lists.Distinct(names)
}

// MatchesAny reports whether one of some absolute globs matches a path.
func MatchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

// Named returns the kernel that arg names, or the variants of the source that it names from dir. If arg is no
// path, it may be any part of the name of a kernel, or else of a function, that only one source has.
func (f Finder) Named(dir, arg string) []*project.Kernel {
	var found []*project.Kernel
	source := f.ws.Show(f.Locate(dir, arg))
	for _, k := range f.ws.Project.Kernels {
		if k.Source == source || k.Name == f.ws.Show(toolchain.Command{Dir: dir}.Abs(arg)) {
			found = append(found, k)
		}
	}
	if k := f.ws.Kernel(arg); k != nil && found == nil {
		return []*project.Kernel{k}
	}
	if found == nil {
		if found, _ = f.Partly(dir, arg); len(sourcesOf(found)) > 1 {
			return nil
		}
	}
	return found
}

// Partly returns the kernels that have arg in their name, or else in that of a function of their last build.
// Whole words win over pieces of words. A path names no kernel in this way, even that of a deleted file.
func (f Finder) Partly(dir, arg string) (found []*project.Kernel, byFunction bool) {
	path := f.Locate(dir, arg)
	if _, err := os.Lstat(path); err == nil || arg == "" || len(f.ws.History.Versions(path)) > 0 {
		return nil, false
	}
	word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(arg, "?")) + `($|\W)`)
	piece := func(name string) bool { return filepath.Ext(arg) == "" && strings.Contains(name, arg) } // a.h is not a.hip
	for _, byFunction := range []bool{false, true} {
		for _, matches := range []func(string) bool{word.MatchString, piece} {
			for _, k := range f.ws.Project.Kernels {
				if !byFunction && matches(k.Name) || byFunction && slices.ContainsFunc(f.functionNames(k), matches) {
					found = append(found, k)
				}
			}
			if found != nil {
				return found, byFunction
			}
		}
	}
	return nil, false
}

// functionNames lists those of a kernel's last build, without their parameters.
func (f Finder) functionNames(k *project.Kernel) []string {
	code, _ := f.ws.Results().Code(k, f.ws.History.Kernel(k.Name).Last())
	if code == nil {
		return nil
	}
	var names []string
	for _, function := range code.Functions {
		name := function.Name
		if parameters := strings.LastIndexByte(name, '('); parameters > 0 {
			name = name[:parameters]
		}
		names = append(names, strings.TrimPrefix(name, "void "))
	}
	return names
}

func namesOf(kernels []*project.Kernel) []string {
	return lists.Map(kernels, func(k *project.Kernel) string { return k.Name })
}

func sourcesOf(kernels []*project.Kernel) []string {
	return lists.Distinct(lists.Map(kernels, func(k *project.Kernel) string { return k.Source }))
}

// Select returns the sorted names of the kernels that args name or reach.
func (f Finder) Select(dir string, args []string) ([]string, error) {
	var names []string
	for _, arg := range args {
		selected := namesOf(f.Named(dir, arg))
		if len(selected) == 0 {
			selected = f.Affected(f.Locate(dir, arg))
		}
		if len(selected) == 0 {
			return nil, f.NoMatch(dir, arg)
		}
		names = append(names, selected...)
	}
	return lists.Distinct(names), nil
}

// NoMatch explains why an argument selects no kernel.
func (f Finder) NoMatch(dir, arg string) error {
	if _, err := os.Stat(f.Locate(dir, arg)); err == nil {
		return &NoMatchError{fmt.Sprintf("%s is not a kernel, and reaches none; `kdev why %s` says more", arg, Quote(arg))}
	}
	if found, _ := f.Partly(dir, arg); len(sourcesOf(found)) > 1 {
		const maxListed = 6
		sources := sourcesOf(found)
		return &NoMatchError{fmt.Sprintf("%s fits %d sources; name one, such as %s", arg, len(sources), strings.Join(lists.First(sources, maxListed), ", "))}
	}
	if near := config.Nearest(arg, namesOf(f.ws.Project.Kernels)); near != "" {
		return &NoMatchError{fmt.Sprintf("no kernel or file is called %s; did you mean %s?", arg, near)}
	}
	return &NoMatchError{fmt.Sprintf("no kernel or file is called %s; `kdev status` lists the kernels", arg)}
}

// Chain is Graph's, and also leads from a generated file to its input, by an edge without a line.
func (f Finder) Chain(kernel, path string) []depgraph.Edge {
	if slices.Contains(f.ws.Graph.Affected(path), kernel) {
		return f.ws.Graph.Chain(kernel, path)
	}
	from := f.ws.Generators().Reach(path)
	for _, output := range slices.Sorted(maps.Keys(from)) {
		if !slices.Contains(f.ws.Graph.Affected(output), kernel) {
			continue
		}
		chain := f.ws.Graph.Chain(kernel, output)
		for input := from[output]; input != ""; output, input = input, from[input] {
			chain = append(chain, depgraph.Edge{From: output, To: input})
			delete(from, output) // A cycle ends here.
		}
		return chain
	}
	return nil
}
