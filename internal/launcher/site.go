package launcher

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// rootVariable names the project that a command belongs to.
const rootVariable = "KDEV_ROOT"

// site is the project that a job belongs to.
type site struct {
	record.PathMap
	stateDir string
}

// locate takes the root from the environment, or else from where the source lies.
func locate(store *cache.Store, job *toolchain.Job) site {
	temps := tempFoldersOf(job.Command)
	own := markedRoot(store, filepath.Dir(job.Source))
	root := own
	if given := job.Command.Getenv(rootVariable); given != "" {
		root = filesys.Real(job.Command.Abs(given))
	} else if root == "" {
		root = strayRoot(store, job, temps)
	}
	return site{record.PathMap{Root: root, Temp: temps.rendering(job, cmp.Or(own, root))}, workspace.StateDir(store, root)}
}

// markedRoot returns the root that a kdev.toml, a server or git gives a folder, or "".
func markedRoot(store *cache.Store, dir string) string {
	if root, marked := workspace.FindMarkedRoot(store, dir); marked {
		return root
	}
	return ""
}

// strayRoot finds the project of a source that lies in no marked one.
func strayRoot(store *cache.Store, job *toolchain.Job, temps tempFolders) string {
	dir, source := filesys.Real(job.Command.Dir), filesys.Real(filepath.Dir(job.Source))
	hints := []string{dir}
	if temps.above(source) != "" { // A JIT's source includes the project's headers.
		for _, folder := range slices.Concat(job.Search.Quote, job.Search.Angle) {
			hints = append(hints, folder.Path)
		}
	}
	for _, hint := range hints {
		if root := markedRoot(store, hint); root != "" {
			return root
		}
	}
	if temps.rendering(job, dir) != "" {
		return dir
	}
	// A build folder usually lies inside its project.
	for common := dir; common != "/" && common != job.Command.Getenv("HOME") && !temps.has(common); common = filepath.Dir(common) {
		if filesys.Within(source, common) {
			return common
		}
	}
	return source
}

// sourceName is the job's source as people know it.
func (l *launch) sourceName() string {
	if l.Temp != "" {
		return record.Show(l.Temp, l.job.Source)
	}
	return record.Show(l.Root, l.job.Source)
}

// tempFolders are where programs make folders that do not last.
type tempFolders []string

func tempFoldersOf(cmd toolchain.Command) tempFolders {
	temps := tempFolders{"/dev/shm"}
	if dir := cmd.Getenv("TMPDIR"); dir != "" {
		temps = append(temps, cmd.Abs(dir))
	}
	return temps
}

// has knows that JITs also keep a tmp of their own, inside their cache.
func (t tempFolders) has(dir string) bool {
	return slices.Contains(t, dir) || strings.TrimPrefix(filepath.Base(dir), ".") == "tmp"
}

// above returns the nearest temporary folder above dir, or "".
func (t tempFolders) above(dir string) string {
	for dir != "/" {
		if dir = filepath.Dir(dir); t.has(dir) {
			return dir
		}
	}
	return ""
}

// rendering returns the folder that was made for this one compile of a job's source, or "" if the source lasts.
func (t tempFolders) rendering(job *toolchain.Job, root string) string {
	dir := filepath.Dir(job.Source)
	temp := t.above(dir)
	// Relocatable objects of two like sources may meet in one link, so each needs symbols of its own.
	if temp == "" || job.Relocatable {
		return ""
	}
	folder, madeUp := dir, false // the nearest with a made-up name, if there is one outside the project
	for f := dir; f != temp && !filesys.Within(root, filesys.Real(f)); f = filepath.Dir(f) {
		if isMadeUp(filepath.Base(f)) {
			folder, madeUp = f, true
			break
		}
	}
	first, _, _ := strings.Cut(dir[len(temp)+1:], "/")
	var rendered bool
	switch inTree, ok := strings.CutPrefix(filesys.Real(temp), root+"/"); {
	case ok: // A plain tmp in the tree holds the user's experiments.
		rendered = slices.Contains(t, temp) || strings.Contains("/"+inTree, "/.")
	case filesys.Within(filesys.Real(dir), root): // It is one of the project's own sources.
	case filesys.Within(root, filesys.Real(filepath.Join(temp, first))): // The project itself lives there, and this lies beside it.
		rendered = madeUp || filepath.Dir(job.Output) == dir
	default:
		rendered = true
	}
	if !rendered {
		return ""
	}
	return folder
}

// isMadeUp tells the names that mktemp and its like give.
func isMadeUp(name string) bool {
	const shortest = 6
	return len(name) >= shortest && (strings.HasPrefix(name, "tmp") || strings.ContainsAny(name, "0123456789"))
}
