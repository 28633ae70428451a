package sources

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/generate"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// generators keeps generated sources in step with their inputs.
type generators struct {
	rebuild.BaseSource
	files *files

	// checking is held from reading the disk until the reports are stored, so that they arrive in order.
	checking sync.Mutex

	mu         sync.Mutex
	configured *workspace.Workspace // the last one seen
	reports    []*generate.Report
	known      generate.Files
	checks     int           // those under way, but for queries'
	run        *regeneration // nil while there is none
	notice     string
}

// regeneration is a server's work on the generators with run = true.
type regeneration struct {
	cancel context.CancelFunc
	again  bool
	done   chan struct{}
}

// update runs change under the lock, and then reports the new state.
func (g *generators) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	news := rebuild.News{Notices: notices(model.Notice{Text: g.notice})}
	news.Busy = g.checks > 0 || g.run != nil || slices.ContainsFunc(g.reports, (*generate.Report).Behind)
	for _, r := range g.reports {
		one := r.Generator
		if g.run != nil && r.Pending() {
			one.State = model.Generating
		}
		news.Generators = append(news.Generators, one)
	}
	g.Report(news)
}

// Handle checks the generators again if they, or the consent to them, have changed.
func (g *generators) Handle(context.Context, rebuild.Update) {
	g.mu.Lock()
	old, ws := g.configured, g.Workspace()
	g.configured = ws
	g.mu.Unlock()
	same := old == ws || old != nil && reflect.DeepEqual(old.Config.Generators, ws.Config.Generators) && slices.Equal(old.Project.Untrusted(), ws.Project.Untrusted())
	if g.Watching() && !same {
		g.update(func() {
			g.restart()
			g.checkSoon()
		})
	}
}

// changed is called with each batch. A folder stands for all below it.
func (g *generators) changed(paths []string) {
	g.update(func() {
		if slices.ContainsFunc(paths, g.known.IsSource) {
			g.restart() // The save may be what mends a generator that hangs.
		}
		// A check under way may be about to learn of more files.
		if g.checks > 0 || slices.ContainsFunc(paths, g.known.Concern) {
			g.checkSoon()
		}
	})
}

// readsFrom reports whether a path is a generator's input, and no generator's output.
func (g *generators) readsFrom(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.known.IsSource(path)
}

func (g *generators) folders() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.known.Folders
}

// check compares the generators with the disk, and runs then with the new reports in place and g.mu held.
func (g *generators) check(then func()) {
	g.checking.Lock()
	defer g.checking.Unlock()
	set := g.Workspace().Generators()
	reports := set.Check()
	known := set.Files(reports)
	moved := false
	g.update(func() {
		moved = !slices.Equal(g.known.Folders, known.Folders)
		g.reports, g.known = reports, known
		then()
	})
	if moved {
		g.files.followNow()
	}
}

// The methods from here to Prepare need g.mu. They ignore the error of Go, which means that kdev is stopping.

func (g *generators) restart() {
	if g.run != nil {
		g.run.again = true
		g.run.cancel()
	}
}

func (g *generators) checkSoon() {
	g.checks++
	_ = g.Go(func(context.Context) {
		g.check(func() {
			g.checks--
			g.startIfDue()
		})
	})
}

func (g *generators) startIfDue() {
	switch {
	case !slices.ContainsFunc(g.reports, (*generate.Report).Pending):
	case g.run != nil:
		g.run.again = true
	default:
		g.start(make(chan struct{}))
	}
}

func (g *generators) start(done chan struct{}) {
	ctx, cancel := context.WithCancel(context.Background())
	run := &regeneration{cancel: cancel, done: done}
	g.run = run
	_ = g.Go(func(serving context.Context) {
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		reports := g.Workspace().Generators().Sync(ctx, generate.OnSave)
		g.check(func() {
			g.noteSavedCopies(reports)
			g.run = nil
			if run.again {
				g.start(done)
			} else {
				close(done)
			}
		})
	})
}

func (g *generators) noteSavedCopies(reports []*generate.Report) {
	if written, saved := generate.News(reports); len(written) > 0 {
		g.notice = strings.Join(saved, "; ")
	}
}

func (g *generators) Prepare(ctx context.Context, q rebuild.Query) error {
	if !g.Watching() {
		return g.prepareOnce(ctx, q)
	}
	now, _ := workspace.LoadConfig(g.Workspace().Root) // The files' own refresh reports a fault.
	if len(g.Workspace().Config.Generators) > 0 || now != nil && len(now.Generators) > 0 {
		g.files.refresh() // They, or the consent to them, may have changed.
		g.Handle(ctx, rebuild.Update{})
	}
	var run *regeneration
	g.check(func() {
		g.startIfDue()
		run = g.run
	})
	if !q.Build || len(g.Workspace().Config.Generators) == 0 {
		return nil
	}
	if run != nil {
		select {
		case <-run.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// Run those that only a run can vouch for, so that the answer is the one that a one-shot command would give.
	reports := g.Workspace().Generators().Sync(ctx, generate.Wait)
	if ctx.Err() == nil {
		g.check(func() { g.noteSavedCopies(reports) })
	}
	return ctx.Err()
}

// prepareOnce is Prepare without a server.
func (g *generators) prepareOnce(ctx context.Context, q rebuild.Query) error {
	mode := generate.Look
	if q.Build && q.Force {
		mode = generate.Force
	} else if q.Build {
		mode = generate.Build
	}
	reports := g.Workspace().Generators().Sync(ctx, mode)
	written, saved := generate.News(reports)
	g.update(func() { g.reports = reports })
	if ctx.Err() != nil || len(written) == 0 {
		return ctx.Err()
	}
	ws, err := g.Workspace().Reload(depgraph.New()) // Kernels may have come or gone.
	if err != nil {
		return err
	}
	g.update(func() { g.notice = strings.Join(append(written, saved...), "; ") })
	return g.Apply(rebuild.Change{Workspace: ws})
}
