// Package journal is the protocol between kdev and the observer: files in a folder that only their
// user can enter. Neither side needs the other to be alive.
//
//	RUN/lock                 locked while `kdev run` lives
//	RUN/PROCESS/table        counters, which the process maps; locked while it lives
//	RUN/PROCESS/log          its events, one JSON object a line
//	RUN/PROCESS/module-N     a copy of what it loaded
//	RUN/PROCESS/capture-N    the memory of one launch, until kdev has stored it
//	RUN/PROCESS/order-N      from kdev: the functions to replace, whose code is in image-HASH
//	RUN/PROCESS/answer-N     from kdev: whether to capture a function
//
// RUN and PROCESS start with the time, so names sort by age. The table starts with the version of
// the format, and a record of another version is passed over.
package journal

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// The records that are kept of runs that have ended.
const (
	maxRuns  = 16
	maxBytes = 256 << 20
)

// Folder is where a project's runs are.
func Folder(stateDir string) string { return filepath.Join(stateDir, "runs") }

// Run is the folder of one `kdev run`.
type Run struct {
	Dir  string
	lock *flock.Flock
}

// Begin makes a run's folder, and holds its lock until End.
func Begin(stateDir string) (*Run, error) {
	dir := filepath.Join(Folder(stateDir), fmt.Sprintf("%d-%d", time.Now().UnixNano(), os.Getpid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	run := &Run{dir, flock.New(filepath.Join(dir, "lock"))}
	return run, run.lock.Lock()
}

// End removes the folder if no process used a GPU, and else the oldest runs beyond what is kept.
func (r *Run) End() {
	_ = r.lock.Close()
	if len(Processes(r.Dir)) == 0 {
		_ = os.RemoveAll(r.Dir)
		return
	}
	var size int64
	for i, dir := range slices.Backward(subfolders(filepath.Dir(r.Dir))) {
		if isActive(dir) {
			continue
		}
		leftovers, _ := filepath.Glob(filepath.Join(dir, "*", "capture-*")) // of a kdev that was killed
		for _, path := range leftovers {
			_ = os.Remove(path)
		}
		size += sizeOf(dir)
		if newer := len(subfolders(filepath.Dir(r.Dir))) - 1 - i; dir != r.Dir && (newer >= maxRuns || size > maxBytes) {
			_ = os.RemoveAll(dir)
		}
	}
}

func isActive(run string) bool {
	return IsSupervised(run) || slices.ContainsFunc(Processes(run), IsRunning)
}

// IsSupervised reports whether the `kdev run` of a run's folder is alive.
func IsSupervised(run string) bool { return isLocked(filepath.Join(run, "lock")) }

// IsRunning reports whether the process of a folder is alive.
func IsRunning(process string) bool { return isLocked(filepath.Join(process, tableName)) }

func isLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// Runs lists the folders of a project's runs, oldest first.
func Runs(stateDir string) []string { return subfolders(Folder(stateDir)) }

// Processes lists the folders of a run's processes, oldest first.
func Processes(run string) []string { return subfolders(run) }

func subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // Most projects have no runs.
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// AllProcesses lists the folders of the processes of all of a project's runs.
func AllProcesses(stateDir string) (folders []string) {
	for _, run := range Runs(stateDir) {
		folders = append(folders, Processes(run)...)
	}
	return folders
}
