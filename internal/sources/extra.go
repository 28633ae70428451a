package sources

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// extraInputs is what kernels depend on beyond the files in the graph.
type extraInputs struct {
	// programs holds the paths at which a compiler is, or would be found first.
	programs map[string]bool
	globs    map[glob]map[string]bool // with the names of the kernels that use each
}

// glob is an absolute pattern whose matches a kernel depends on.
type glob string

func (g glob) base() string {
	base, _ := doublestar.SplitPattern(string(g))
	return base
}

func (g glob) reachedBy(path string) bool {
	if doublestar.MatchUnvalidated(string(g), path) || strings.HasPrefix(g.base()+"/", path+"/") {
		return true
	}
	// A folder stands for all below it. What was in one that has gone, the graph knows.
	return strings.HasPrefix(path, g.base()+"/") && filesys.IsFolder(path) &&
		slices.ContainsFunc(record.Expand(string(g)), func(match string) bool { return strings.HasPrefix(match, path+"/") })
}

func (x *extraInputs) setKernels(ws *workspace.Workspace) {
	for g, users := range x.globs {
		maps.DeleteFunc(users, func(name string, _ bool) bool { return ws.Kernel(name) == nil })
		if len(users) == 0 {
			delete(x.globs, g)
		}
	}
	type search struct{ name, dir, path string }
	searched := map[search]bool{}
	x.programs = map[string]bool{}
	for _, k := range ws.Project.Kernels {
		for _, dep := range k.Deps {
			x.addGlob(glob(dep), k.Name)
		}
		cmd := k.Job.Command
		s := search{cmd.Args[0], cmd.Dir, cmd.Getenv("PATH")}
		if searched[s] {
			continue
		}
		searched[s] = true
		found, absent := proc.LookPath(s.name, s.dir, s.path)
		for _, path := range append(absent, found) {
			if path != "" {
				x.programs[filepath.Join(filesys.Real(filepath.Dir(path)), filepath.Base(path))] = true
			}
		}
	}
}

func (x *extraInputs) addGlob(g glob, kernel string) (isNew bool) {
	if x.globs == nil {
		x.globs = map[glob]map[string]bool{}
	}
	isNew = x.globs[g] == nil
	if isNew {
		x.globs[g] = map[string]bool{}
	}
	x.globs[g][kernel] = true
	return isNew
}

// addRecord keeps the globs of a kernel's record. It returns the places where the record's programs were looked for in vain,
// and any at which one has appeared since the record was made: the event for that may be still to come.
func (x *extraInputs) addRecord(k *project.Kernel, rec *record.Record) (absent []string, newGlob bool) {
	for f := range rec.Facts() {
		switch f.Kind {
		case record.Program:
			found, missed := proc.LookPath(f.Path, k.Job.Command.Dir, k.Job.Command.Getenv("PATH"))
			absent = append(absent, missed...)
			if found != "" && found != f.Value {
				absent = append(absent, found)
			}
		case record.Listing:
			for _, pattern := range record.ListingGlobs(f.Path) {
				newGlob = x.addGlob(glob(pattern), k.Name) || newGlob
			}
		default:
		}
	}
	return absent, newGlob
}

// addReach adds each path to the causes of the kernels that have a glob for it.
func (x *extraInputs) addReach(reach map[string][]string, paths []string) {
	for g, users := range x.globs {
		for _, path := range paths {
			if !g.reachedBy(path) {
				continue
			}
			for name := range users {
				if !slices.Contains(reach[name], path) {
					reach[name] = append(slices.Clip(reach[name]), path)
				}
			}
		}
	}
}

// movesProgram reports whether a change of path, or of all below it, could give some kernel another compiler.
func (x *extraInputs) movesProgram(path string) bool {
	for program := range x.programs {
		if program == path || filepath.Dir(program) == path {
			return true
		}
	}
	return false
}

func (x *extraInputs) folders() (folders []string) {
	for path := range x.programs {
		folders = append(folders, filepath.Dir(path))
	}
	for g := range x.globs {
		folders = append(folders, g.base())
	}
	return folders
}
