package rebuild

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/notify"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Source is something outside the loop that has a say in it, such as the files, generators, processes or a cluster.
// No method runs on the loop's goroutine, so each may read files and block. Only calls of Handle are serial.
type Source interface {
	// Start is called first, and once. Work that goes on in the background belongs in Port.Go.
	Start(*Port) error
	// Handle is called after a snapshot was published. The updates that come meanwhile are merged into one.
	// --exec, and a query that builds, wait for it.
	Handle(context.Context, Update)
	// Prepare is called before a query checks its kernels.
	Prepare(context.Context, Query) error
	// Finish is called after that. What it reports is in the query's answer.
	Finish(context.Context, Query) error
}

// BaseSource keeps the port, and does nothing else. A source embeds it, and overrides what it needs.
type BaseSource struct{ *Port }

// Start implements Source.
func (b *BaseSource) Start(port *Port) error {
	b.Port = port
	return nil
}

// Handle implements Source.
func (*BaseSource) Handle(context.Context, Update) {}

// Prepare implements Source.
func (*BaseSource) Prepare(context.Context, Query) error { return nil }

// Finish implements Source.
func (*BaseSource) Finish(context.Context, Query) error { return nil }

// Update is what the loop tells a source.
type Update struct {
	Workspace *workspace.Workspace
	Snapshot  *model.Snapshot
	// Results are the checks and builds that changed a kernel's standing since the last update, oldest first.
	Results []Result
}

// Result is a report that the loop accepted. Its status is Missing if the kernel needs the compiler.
type Result struct {
	Kernel *project.Kernel
	Report *workspace.Report
	// Began is when the check or build did. It may have missed any change since then.
	Began time.Time
}

// News is all that one source has to say now. Nothing in it may change once it is reported.
type News struct {
	Notices    []model.Notice
	Generators []model.Generator
	Findings   []model.Finding
	Processes  []model.Process
	Timings    map[int][]model.Timing // by the number of the save
	Remarks    map[string]Remark      // by kernel
	Machine    *Machine
	// Busy holds --exec back.
	Busy bool
	// RemoteSlots is how many jobs the cluster may have at once.
	RemoteSlots int
}

// Remark adds to what is shown of a kernel, for as long as it is fresh with this artifact.
type Remark struct {
	Artifact    string
	Notes       []string
	Diagnostics []model.Diagnostic
}

// Machine is the part of the setup that takes time to find out.
type Machine struct {
	Devices    []model.Device
	Versions   map[string]string // by compiler's path
	Polling    bool
	PollReason string
}

// Port is one source's connection to the loop. It is safe for concurrent use. Its methods
// return when the loop has acted, or with ErrClosed.
type Port struct {
	loop   *Loop
	source Source
	news   News // belongs to the loop's goroutine
	wake   notify.Flag

	handling sync.Mutex // held during Handle
	mu       sync.Mutex
	inbox    *Update // nil if the source has been given everything
	inHandle bool
}

func newPort(l *Loop, source Source) *Port {
	return &Port{loop: l, source: source, wake: notify.NewFlag()}
}

// Watching reports whether the loop is a server.
func (p *Port) Watching() bool { return p.loop.options.Watch }

// Workspace is Loop.Workspace.
func (p *Port) Workspace() *workspace.Workspace { return p.loop.Workspace() }

// Go is Loop.Go.
func (p *Port) Go(work func(context.Context)) error { return p.loop.Go(work) }

// Snapshot returns the latest that was published.
func (p *Port) Snapshot() *model.Snapshot {
	snapshot, _ := p.loop.Snapshot()
	return snapshot
}

// Report replaces the source's news.
func (p *Port) Report(news News) {
	l := p.loop
	_ = l.do(func() { // A loop that has ended shows nothing.
		old := p.news
		p.news = news
		if !reflect.DeepEqual(old.Remarks, news.Remarks) {
			for _, s := range l.kernels.sorted {
				s.touch()
			}
		}
		if !reflect.DeepEqual(old.Machine, news.Machine) {
			l.setup = l.withMachine(l.setup)
		}
	})
}

// Apply tells the loop of a change on disk.
func (p *Port) Apply(change Change) error {
	l := p.loop
	if change.Workspace != nil {
		change.setup = change.Workspace.Overview().Setup()
	}
	return l.do(func() { l.apply(change) })
}

// Recheck checks some kernels against the disk, without waiting for the result. It ignores names that are gone.
func (p *Port) Recheck(names []string) {
	l := p.loop
	l.post(func() { l.check(l.kernels.existing(names), nil) })
}

func (p *Port) start() error {
	if err := p.source.Start(p); err != nil {
		return err
	}
	return p.Go(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-p.wake:
				p.deliver()
			}
		}
	})
}

// send queues an update. It never waits for the source.
func (p *Port) send(update Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var earlier []Result
	if p.inbox != nil {
		earlier = p.inbox.Results
	}
	update.Results = append(earlier, update.Results...)
	p.inbox = &update
	p.wake.Raise()
}

// deliver returns once the source has handled every update that was sent before the call.
func (p *Port) deliver() {
	p.handling.Lock()
	defer p.handling.Unlock()
	p.mu.Lock()
	update := p.inbox
	p.inbox, p.inHandle = nil, update != nil
	p.mu.Unlock()
	if update == nil {
		return
	}
	p.source.Handle(p.loop.ctx, *update)
	p.mu.Lock()
	p.inHandle = false
	p.mu.Unlock()
	if p.loop.options.Exec != nil {
		p.loop.post(func() {}) // The command may have been waiting for this source.
	}
}

// busy reports whether the source has work under way, or has yet to see the latest snapshot.
func (p *Port) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.news.Busy || p.inbox != nil || p.inHandle
}
