package project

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

	"golang.org/x/sync/errgroup"
)

const (
	// maxEntries is three times the Linux tree: past it, kdev was started in a home or data folder.
	maxEntries = 300_000
	// readBatch lets the limit stop a walk inside one huge folder.
	readBatch = 4096
)

// ErrTooLarge means that the tree has more files or kernels than kdev takes.
var ErrTooLarge = errors.New("the project is too large")

// listing is what a walk saw, as sorted absolute paths.
type listing struct {
	files      []string // with links to files
	folders    []string
	passed     []string // folders not entered, and links to folders, which never are
	unreadable []string
}

type walker struct {
	skip  func(dir string) bool
	left  atomic.Int64
	group errgroup.Group
	mutex sync.Mutex
	listing
}

// walk lists the folders tops in parallel. After limit entries it returns what it has, with ErrTooLarge.
func walk(tops []string, limit int, skip func(dir string) bool) (listing, error) {
	w := &walker{skip: skip}
	w.left.Store(int64(limit))
	w.group.SetLimit(2 * runtime.GOMAXPROCS(0)) // twice, as each waits on the disk
	for _, top := range tops {
		w.enter(top)
	}
	_ = w.group.Wait() // No task returns an error.
	for _, paths := range [][]string{w.files, w.folders, w.passed, w.unreadable} {
		slices.Sort(paths)
	}
	if w.left.Load() < 0 {
		return w.listing, fmt.Errorf("%w: %s has more than %d files and folders; start kdev in a smaller folder, "+
			"or list the large ones under exclude in kdev.toml", ErrTooLarge, tops[0], limit)
	}
	return w.listing, nil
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
	w.files, w.passed = append(w.files, files...), append(w.passed, passed...)
	if err == nil {
		w.folders = append(w.folders, dir)
	} else if errors.Is(err, fs.ErrPermission) {
		w.unreadable = append(w.unreadable, dir)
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
