// Package walk lists the files of a project, and knows which of them discovery leaves out: what git ignores,
// what kdev.toml excludes, and the folders of tools.
//
// It reads ignore files itself, because they count without git too, and a watcher asks about one new folder at a time.
package walk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	// MaxEntries is three times the Linux tree: past it, kdev was started in a home or data folder.
	MaxEntries = 300_000
	// readBatch lets the limit stop a walk inside one huge folder.
	readBatch = 4096
)

// ErrTooLarge means that the tree has more files or kernels than kdev takes.
var ErrTooLarge = errors.New("the project is too large")

// Listing is what a walk saw, as sorted absolute paths.
type Listing struct {
	Files      []string // with links to files
	Folders    []string
	Passed     []string // folders not entered, and links to folders, which never are
	Unreadable []string // folders that the user may not list
	Failed     []string // folders that the system failed to list, as on an I/O error
}

type walker struct {
	skip  func(dir string) bool
	left  atomic.Int64
	group errgroup.Group
	mutex sync.Mutex
	Listing
}

// Tree lists all below top, in parallel, but for the folders to skip. After limit entries it returns what it has, with ErrTooLarge.
func Tree(top string, limit int, skip func(dir string) bool) (Listing, error) {
	w := &walker{skip: skip}
	w.left.Store(int64(limit))
	w.group.SetLimit(2 * runtime.GOMAXPROCS(0)) // twice, as each waits on the disk
	w.enter(top)
	_ = w.group.Wait() // No task returns an error.
	for _, paths := range [][]string{w.Files, w.Folders, w.Passed, w.Unreadable, w.Failed} {
		slices.Sort(paths)
	}
	if w.left.Load() < 0 {
		return w.Listing, fmt.Errorf("%w: %s has more than %d files and folders; start kdev in a smaller folder, "+
			"or list the large ones under exclude in kdev.toml", ErrTooLarge, top, limit)
	}
	return w.Listing, nil
}

func (w *walker) enter(dir string) {
	if w.left.Load() >= 0 && !w.group.TryGo(func() error { w.visit(dir); return nil }) {
		w.visit(dir)
	}
}

func (w *walker) visit(dir string) {
	entries, err := w.read(dir)
	var files, passed []string
	for _, entry := range entries {
		path, kind := strings.TrimSuffix(dir, "/")+"/"+entry.Name(), entry.Type()
		if kind&fs.ModeSymlink != 0 {
			if target, err := os.Stat(path); err == nil {
				kind = target.Mode()
			}
		}
		switch {
		case kind.IsRegular():
			files = append(files, path)
		case entry.IsDir() && !w.skip(path):
			w.enter(path)
		case kind.IsDir():
			passed = append(passed, path)
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.Files, w.Passed = append(w.Files, files...), append(w.Passed, passed...)
	switch {
	case err == nil:
		w.Folders = append(w.Folders, dir)
	case errors.Is(err, fs.ErrPermission):
		w.Unreadable = append(w.Unreadable, dir)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR): // Or else it has just gone.
		w.Failed = append(w.Failed, dir)
	}
}

func (w *walker) read(dir string) ([]fs.DirEntry, error) {
	f, err := os.Open(dir + "/") // The slash refuses anything but a folder.
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	var entries []fs.DirEntry
	for {
		batch, err := f.ReadDir(readBatch)
		entries = append(entries, batch...)
		if w.left.Add(-int64(len(batch))) < 0 || errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return entries, err
		}
	}
}
