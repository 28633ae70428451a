// Package watcher turns file events into settled batches of changed paths.
//
// It errs toward reporting too much: a path in a batch may not have changed.
// Where events cannot be had it polls. It does not see a mount or unmount, or a
// write made through a memory mapping or through a hard link in a folder that
// it does not watch.
package watcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// Options says what to watch.
type Options struct {
	// Root is the real path of the folder to watch recursively.
	Root string
	// Skip, if set, names the folders below Root to leave out. A folder behind
	// a link is given by its path through the link. Skip may be called from any
	// goroutine, and must not wait for a call to the Watcher.
	Skip func(dir string) bool
	// Poll makes the watcher poll even where there are events.
	Poll bool
}

// Batch is the changes of one save or one burst.
type Batch struct {
	// Paths are the files, links and folders that were created, changed or
	// removed: absolute, sorted and distinct. A folder stands for all below it.
	Paths []string
	// Rescan says that events were lost, so anything may have changed.
	Rescan bool
}

// ErrTooLarge is New's refusal of a tree that is past the size limit.
var ErrTooLarge = errors.New("the tree is too large to watch")

// Watcher watches a tree and a set of other folders. It is safe for concurrent use.
type Watcher struct {
	batches  chan Batch
	requests chan followRequest
	mode     atomic.Pointer[Mode]
	stop     chan struct{}
	workers  sync.WaitGroup
	close    func() error
}

type followRequest struct {
	folders []string
	added   chan bool
}

// New starts a watcher. Every change made after it returns is reported.
func New(options Options) (*Watcher, error) {
	return start(options, realSystem())
}

func start(options Options, sys system) (*Watcher, error) {
	root, err := filepath.Abs(options.Root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		_, err = os.Stat(root + "/.")
	}
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", options.Root, err)
	}
	options.Root = root

	w := &Watcher{batches: make(chan Batch), requests: make(chan followRequest), stop: make(chan struct{})}
	l := &loop{Watcher: w, debouncer: newDebouncer(root), overflows: make(chan struct{}, 1)}
	var events *fsnotify.Watcher
	if !options.Poll {
		events, _ = sys.newEvents() // without events every folder is polled, and Mode says so
	}
	if events != nil {
		l.events = events.Events
		w.workers.Go(func() { l.watchErrors(events.Errors) })
	}
	w.close = sync.OnceValue(func() error {
		close(w.stop)
		defer w.workers.Wait()
		if events == nil {
			return nil
		}
		return events.Close()
	})
	l.set = newWatchSet(options, sys, events)
	if l.set.tooLarge {
		_ = w.Close()
		return nil, fmt.Errorf("%w: %s", ErrTooLarge, l.set.sizeAdvice())
	}
	l.set.report = l.debouncer.add
	l.publishMode()
	w.workers.Go(func() { l.set.poller.run(w.stop) })
	w.workers.Go(l.run)
	return w, nil
}

// Batches delivers the changes, and is closed by Close. A slow reader loses
// nothing: the batches that it has not taken are merged.
func (w *Watcher) Batches() <-chan Batch { return w.batches }

// Follow replaces the set of extra folders, which are watched wherever they are
// but not recursively. A folder need not exist: its path is reported whenever it
// appears, vanishes or is replaced. Follow returns once the watches stand. added
// says that some folders are new, so that earlier changes in them went unseen.
func (w *Watcher) Follow(folders []string) (added bool) {
	request := followRequest{folders, make(chan bool, 1)}
	select {
	case w.requests <- request:
		return <-request.added
	case <-w.stop:
		return false
	}
}

// Mode says how changes are being found. It can change with any batch or Follow.
func (w *Watcher) Mode() Mode { return *w.mode.Load() }

// Close stops the watcher and releases all that it holds.
func (w *Watcher) Close() error { return w.close() }
