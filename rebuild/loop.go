package rebuild

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Options says what a loop does by itself.
type Options struct {
	// Watch makes it a server, which compiles in the background. Without it, only Sync does anything.
	Watch bool
	// Sources are asked in this order.
	Sources []Source
	// Exec is a shell command to run after each good build that changed machine code.
	Exec string
	// ExecDir is the folder in which it runs.
	ExecDir string
	// ExecOutput, if set, also gets what that command prints.
	ExecOutput io.Writer
}

// ErrClosed is the error of a call that the loop's end cut short.
var ErrClosed = errors.New("kdev is stopping")

// Loop is safe for concurrent use.
type Loop struct {
	*mailbox
	options   Options
	builder   builder
	started   time.Time
	ports     []*Port
	warm      *warmth // nil without Watch
	latest    atomic.Pointer[publication]
	workspace atomic.Pointer[workspace.Workspace]
	storing   sync.Mutex // orders the writes of the pins and the session

	// The rest belongs to the loop's goroutine.
	kernels         kernelSet
	scheduler       scheduler
	timeline        timeline
	waiters         []*waiter
	setup           *model.Setup
	exec            execRunner
	upkeep          upkeep
	pacing          pacing
	sessionTimerSet bool
}

// Start begins a loop.
func Start(ws *workspace.Workspace, options Options) (*Loop, error) {
	l := &Loop{options: options}
	l.builder, l.scheduler.memory.read = engineBuilder{l}, proc.AvailableMemory
	if err := l.open(ws); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Loop) open(ws *workspace.Workspace) error {
	options := l.options
	l.mailbox, l.started, l.setup = newMailbox(), time.Now(), ws.Overview().Setup()
	l.kernels.pins = ws.Stored().Pins()
	if options.Watch {
		l.warm = &warmth{pool: families.NewCompilerPool(ws.Store)}
	}
	for _, source := range options.Sources {
		l.ports = append(l.ports, newPort(l, source))
	}
	l.adopt(ws)
	atStart := l.newChangeSet()
	if options.Watch {
		l.resume(ws.Stored().Session(), atStart)
	}
	l.publish()
	l.workers.Go(l.run)
	for _, port := range l.ports {
		if err := port.start(); err != nil {
			return err
		}
	}
	if !options.Watch {
		return nil
	}
	// The checks come after the watcher has started, so that no save falls between them.
	return l.do(func() {
		unchecked := slices.DeleteFunc(slices.Clone(l.kernels.sorted), func(s *kernelState) bool { return s.item != nil })
		l.outdate(atStart, unchecked, func(*kernelState) string { return "not checked yet" })
		l.publish()
	})
}

// Close cancels all work, and returns once every child process is gone.
func (l *Loop) Close() {
	l.stop()
	l.workers.Wait()
	l.warm.close()
	if l.options.Watch {
		l.storeSession(l.session())
	}
	l.Workspace().Upkeep().Tidy(l.upkeep.take())
	l.Workspace().Close()
}

func (l *Loop) run() {
	if l.options.Watch {
		defer l.Workspace().Engine.UseIdleTime()()
	}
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

// mailbox carries events to the loop's goroutine, and owns the goroutines that send them.
type mailbox struct {
	ctx     context.Context
	stop    context.CancelFunc
	events  chan func()
	workers sync.WaitGroup
}

// eventBuffer lets workers run a little ahead of the loop, but not pile up records.
const eventBuffer = 16

func newMailbox() *mailbox {
	ctx, stop := context.WithCancel(context.Background())
	return &mailbox{ctx: ctx, stop: stop, events: make(chan func(), eventBuffer)}
}

// post has the loop's goroutine run an event, unless the loop has ended.
func (m *mailbox) post(event func()) {
	select {
	case m.events <- event:
	case <-m.ctx.Done():
	}
}

// do is post that waits for the event to have run.
func (m *mailbox) do(event func()) error {
	done := make(chan struct{})
	m.post(func() {
		event()
		close(done)
	})
	select {
	case <-done:
		return nil
	case <-m.ctx.Done():
		return ErrClosed
	}
}

// after posts an event later.
func (m *mailbox) after(delay time.Duration, event func()) {
	time.AfterFunc(delay, func() { m.post(event) })
}

// Go runs a caller's work beside the loop. Close ends its context and waits for it,
// so that no compiler which it starts outlives the loop.
func (m *mailbox) Go(work func(context.Context)) error {
	return m.do(func() { m.workers.Go(func() { work(m.ctx) }) })
}
