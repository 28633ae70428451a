package audit

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// outputOf returns the file that the user's build makes of a kernel, or links from, or "".
func outputOf(k *project.Kernel) string {
	switch {
	case k.Origin != model.Recorded && k.Origin != model.Imported:
		return k.Publish
	case k.Job.Linked != "":
		return k.Job.Linked
	}
	return k.Job.Output
}

// findMakers maps each output of a recorded or imported command to its kernels.
func (a *auditor) findMakers() map[string][]*kernelHistory {
	makers := map[string][]*kernelHistory{}
	for _, k := range a.kernels {
		if path := outputOf(k.Kernel); path != k.Publish && filesys.IsFile(path) {
			makers[filesys.Real(path)] = append(makers[filesys.Real(path)], k)
		}
	}
	return makers
}

// isBuildOutput reports whether a file is audited only because the user's build makes it.
func (t *target) isBuildOutput() bool {
	return (t.found || len(t.makers) > 0) && len(t.loaders) == 0 && t.cache == nil && t.holder == nil
}

// addOutputs adds the outputs of the build's commands, and the programs that may be linked from them.
func (a *auditor) addOutputs(programs []string) {
	for _, path := range slices.Sorted(maps.Keys(a.makers)) {
		// A JIT's output is audited as an entry of its cache.
		if t := a.describe(path); t.cache == nil && !a.isInCache(path) {
			a.add(path)
		}
	}
	for _, path := range programs {
		a.add(path).found = true
	}
}

// isInCache reports whether a path lies beside the entries of a JIT cache, as the objects of a PyTorch extension do.
func (a *auditor) isInCache(path string) bool {
	return slices.ContainsFunc(a.caches, func(c *jit.Cache) bool {
		return slices.ContainsFunc(c.Globs, func(glob string) bool { return workspace.MatchesAny([]string{filepath.Dir(glob)}, filepath.Dir(path)) })
	})
}

// findPrograms lists the executables and libraries in the project, and in the build folders outside it.
// No link command says what was linked from an object, so each is read to see which kernels it holds.
// Where a kernel's command is only guessed, nothing names its object either, so objects are listed too.
func findPrograms(w *workspace.Workspace, kernels []*project.Kernel) (programs []string) {
	folders, seen := []string{w.Root}, map[string]bool{}
	for _, k := range kernels {
		if (k.Origin == model.Recorded || k.Origin == model.Imported) && !seen[k.Job.Command.Dir] {
			seen[k.Job.Command.Dir] = true
			if dir, _ := buildFolder(k.Job.Command.Dir, ""); dir != "" && !slices.ContainsFunc(folders, func(other string) bool { return filesys.Within(dir, other) }) {
				folders = append(folders, dir)
			}
		}
	}
	guessed := slices.ContainsFunc(kernels, func(k *project.Kernel) bool { return k.Origin == model.Guessed })
	store := filesys.Real(w.Store.Dir())
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // What cannot be read cannot be run either.
			case entry.IsDir() && path != folder && (path == store || holdsOthersPrograms(path) || w.Project.Excluded(path)):
				return filepath.SkipDir
			case entry.Type().IsRegular() && (families.MayBeProgram(entry) || guessed && families.MayBeCompiled(path)) && !w.Project.Excluded(path):
				programs = append(programs, path)
			}
			return nil
		})
	}
	return programs
}

// holdsOthersPrograms tells the folders of installed packages and of tools' own state, and those of other checkouts.
func holdsOthersPrograms(dir string) bool {
	name := filepath.Base(dir)
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"site-packages", "node_modules", "CMakeFiles"}, name) ||
		filesys.Exists(dir+"/conda-meta") || filesys.Exists(dir+"/pyvenv.cfg") || filesys.Exists(dir+"/.git")
}

// dropNewOutputs spares reading the outputs that were written after the last edit of any file that they could hold.
func (a *auditor) dropNewOutputs() {
	saved := map[string]time.Time{}
	lastSave := func(kernels []*kernelHistory) (last time.Time) {
		for _, k := range kernels {
			for _, path := range k.files() {
				if _, known := saved[path]; !known {
					saved[path] = statusOf(path).changed
				}
				if saved[path].After(last) {
					last = saved[path]
				}
			}
		}
		return last
	}
	anySave := sync.OnceValue(func() time.Time { return lastSave(a.kernels) })
	a.targets = slices.DeleteFunc(a.targets, func(t *target) bool {
		if !t.isBuildOutput() {
			return false
		}
		if len(t.makers) > 0 && t.makers[0].Job.Linked == "" {
			return statusOf(t.path).modified.After(lastSave(t.makers))
		}
		return statusOf(t.path).modified.After(anySave())
	})
}

// buildFolder returns the folder, at or above dir, in which a build tool runs, and that tool. It stops above root.
func buildFolder(dir, root string) (folder, tool string) {
	for above := dir; above != "/"; above = filepath.Dir(above) {
		switch {
		case filesys.IsFile(above + "/build.ninja"):
			return above, "ninja"
		case filesys.IsFile(above+"/Makefile") && (filesys.IsFile(above+"/CMakeCache.txt") || !filesys.IsFolder(above+"/CMakeFiles")):
			if above == dir || root != "" || filesys.IsFile(above+"/CMakeCache.txt") {
				return above, "make"
			}
		}
		if above == root {
			break
		}
	}
	return "", ""
}

// buildCommand returns the command with which the user's build makes a file anew, or "" if that is not how it is made.
func (a *auditor) buildCommand(t *target, k *kernelHistory) string {
	recorded := k.Origin == model.Recorded || k.Origin == model.Imported
	if t.cache != nil || k.Publish != "" && filesys.Real(k.Publish) == t.path || len(t.makers) == 0 && !t.isBuildOutput() && !gpubin.IsHostProgram(t.file) {
		return ""
	}
	var commands []string
	dir, tool := buildFolder(filepath.Dir(t.path), a.w.Root)
	// CMake knows every header. Another build may not, and would then do nothing.
	knowsHeaders := filesys.IsFile(dir + "/CMakeCache.txt")
	makes := slices.Contains(t.makers, k)
	if recorded && !knowsHeaders && (makes || k.Job.Linked == "" && a.savedAfter(k, statusOf(k.Job.Output).modified) != "") {
		commands = append(commands, "("+a.w.Builder().Describe(k.Kernel).Command+")")
	}
	switch {
	case makes && len(commands) > 0:
	case tool == "make" && !recorded && k.Publish == "":
		source, _ := filepath.Rel(dir, k.source())
		program, _ := filepath.Rel(dir, t.path)
		commands = append(commands, workspace.Quote(tool, "-C", dir, "-W", source, program))
	case tool != "":
		commands = append(commands, workspace.Quote(tool, "-C", dir))
	case len(commands) > 0:
		return commands[0] + " # then link " + a.w.Show(t.path) + " again"
	default:
		return "build " + a.w.Show(t.path) + " again, with the command that made it"
	}
	return strings.Join(commands, " && ")
}
