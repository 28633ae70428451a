// Package rebuild keeps a project's kernels up to date. One goroutine owns the graph and the
// kernels' states; workers get immutable values and report back. The loop's only output is
// snapshots. It knows no compiler by name.
package rebuild

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/watcher"
)

// Options says what a loop does by itself.
type Options struct {
	// Watch makes it follow saves and compile in the background. Without it, only Sync does anything.
	Watch bool
	// Poll makes it poll even where there are file events.
	Poll bool
	// Exec is a shell command to run after each good build that changed machine code.
	Exec string
	// ExecDir is the folder in which it runs.
	ExecDir string
	// ExecOutput, if set, also gets what that command prints.
	ExecOutput io.Writer
	// LoadCheck loads each new binary on a local GPU.
	LoadCheck bool
}

// ErrClosed is the error of a call that the loop's end cut short.
var ErrClosed = errors.New("kdev is stopping")

// Loop is safe for concurrent use.
type Loop struct {
	options      Options
	ctx          context.Context
	stop         context.CancelFunc
	events       chan func()
	workers      sync.WaitGroup
	latest       atomic.Pointer[publication]
	current      atomic.Pointer[workspace.Workspace] // ws, for other goroutines
	configBroken atomic.Bool

	// The rest belongs to the loop's goroutine.
	ws       *workspace.Workspace
	entries  map[string]*entry
	order    []*entry // by name
	waves    []*wave  // oldest first
	waiters  []*waiter
	notices  map[topic]model.Notice
	setup    *model.Setup
	versions map[string]string // by compiler
	tally    engine.Tally
	started  time.Time
	paused   bool

	scheduler
	watching
	publisher
	upkeep
	runner
	generators generators
	loads      loads
	previews   previews
	cluster    cluster
}

// Start begins a loop. From then on the workspace's graph is the loop's.
func Start(ws *workspace.Workspace, options Options) (*Loop, error) {
	l := &Loop{
		options: options, events: make(chan func(), eventBuffer), entries: map[string]*entry{},
		notices: map[topic]model.Notice{}, versions: map[string]string{}, tally: engine.Tally{}, started: time.Now(),
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	added := l.adopt(ws)
	if options.Watch {
		if err := l.startWatcher(); err != nil {
			l.stop()
			return nil, err
		}
		l.begin(added)
	}
	l.publish()
	l.workers.Go(l.run)
	return l, nil
}

// eventBuffer lets workers run a little ahead of the loop, but not pile up records.
const eventBuffer = 16

// Close cancels all work, and returns once every child process is gone.
func (l *Loop) Close() {
	l.stop()
	l.workers.Wait()
	if l.watcher != nil {
		_ = l.watcher.Close()
	}
	l.previews.close()
	l.tidyUp()()
	l.ws.Close()
}

func (l *Loop) run() {
	if l.options.Watch {
		defer l.ws.Engine.UseIdleTime()()
	}
	for {
		var batches <-chan watcher.Batch
		if l.watcher != nil {
			batches = l.watcher.Batches()
		}
		select {
		case <-l.ctx.Done():
			return
		case batch := <-batches:
			l.onBatch(batch)
		case event := <-l.events:
			event()
		}
		l.schedule()
		l.publishSoon()
	}
}

// post has the loop's goroutine run an event, unless the loop has ended.
func (l *Loop) post(event func()) {
	select {
	case l.events <- event:
	case <-l.ctx.Done():
	}
}

// do is post that waits for the event to have run.
func (l *Loop) do(event func()) error {
	done := make(chan struct{})
	l.post(func() {
		event()
		close(done)
	})
	select {
	case <-done:
		return nil
	case <-l.ctx.Done():
		return ErrClosed
	}
}

// after posts an event later.
func (l *Loop) after(delay time.Duration, event func()) {
	time.AfterFunc(delay, func() { l.post(event) })
}

// Workspace returns the project as it was last loaded. Its graph may be used only within Inspect.
func (l *Loop) Workspace() *workspace.Workspace { return l.current.Load() }

// Inspect lends the graph to a function, which must be quick: the loop stands still meanwhile.
func (l *Loop) Inspect(look func(*workspace.Workspace)) error {
	return l.do(func() { look(l.ws) })
}
