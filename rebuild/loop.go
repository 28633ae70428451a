package rebuild

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/notify"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Options says what a loop does by itself.
type Options struct {
	// Watch makes it a server, which compiles in the background. Without it, only Sync does anything.
	Watch   bool
	Builder Builder
	// Sources are asked in this order.
	Sources []Source
	// Exec, unless it is nil, runs after each edit that can change the program.
	Exec Command
}

// ErrClosed is the error of a call that the loop's end cut short.
var ErrClosed = errors.New("kdev is stopping")

// Loop is safe for concurrent use.
type Loop struct {
	*mailbox
	options   Options
	started   time.Time
	ports     []*Port
	latest    notify.Latest[*model.Snapshot]
	workspace atomic.Pointer[workspace.Workspace]
	storing   sync.Mutex // orders the writes of the pins and the session

	// The rest belongs to the loop's goroutine.
	kernels         kernelSet
	scheduler       scheduler
	timeline        timeline
	waiters         []*waiter
	setup           *model.Setup
	exec            execState
	upkeep          upkeep
	pacing          pacing
	sessionTimerSet bool
}

// Start begins a loop, which owns the workspace and the builder from then on.
func Start(ws *workspace.Workspace, options Options) (*Loop, error) {
	l := &Loop{mailbox: newMailbox(), options: options, started: time.Now(), setup: ws.Overview().Setup()}
	if err := l.open(ws); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Loop) open(ws *workspace.Workspace) error {
	l.kernels.pins = ws.Stored().Pins()
	for _, source := range l.options.Sources {
		l.ports = append(l.ports, newPort(l, source))
	}
	l.adopt(ws)
	atStart := l.newChangeSet()
	if l.options.Watch {
		l.resume(ws.Stored().Session(), atStart)
	}
	l.publish()
	l.workers.Go(l.run)
	for _, port := range l.ports {
		if err := port.start(); err != nil {
			return err
		}
	}
	if !l.options.Watch {
		return nil
	}
	// The checks come after the watcher has started, so that no save falls between them.
	return l.do(func() {
		unchecked := lists.Keep(l.kernels.sorted, func(s *kernelState) bool { return s.item == nil })
		l.outdate(atStart, unchecked, func(*kernelState) string { return "not checked yet" })
		l.publish()
	})
}

// Close cancels all work, and returns once every child process is gone.
func (l *Loop) Close() {
	l.stop()
	l.workers.Wait()
	l.options.Builder.Close()
	if l.options.Watch {
		l.storeSession(l.session())
	}
	l.Workspace().Upkeep().Tidy(l.upkeep.take())
	l.Workspace().Close()
}

func (l *Loop) run() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case event := <-l.events:
			event()
		}
		l.schedule()
		l.publishSoon()
	}
}

// Workspace returns the project as it was last loaded.
func (l *Loop) Workspace() *workspace.Workspace { return l.workspace.Load() }
