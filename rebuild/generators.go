package rebuild

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/generate"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const generatorTopic topic = "generators"

// generators keeps generated sources in step with their inputs.
type generators struct {
	// looking is held from reading the disk until the loop has the reports, so that they arrive in order.
	looking sync.Mutex

	// The rest belongs to the loop's goroutine.
	entries   []config.Generator
	untrusted []model.TrustRequest
	reports   []*generate.Report
	files     generate.Files
	looks     int           // those under way, but for queries'
	run       *regeneration // nil while there is none
}

// regeneration is a server's work on the generators with run = true.
type regeneration struct {
	cancel context.CancelFunc
	again  bool
	done   chan struct{}
}

// configure is called after each load of the project.
func (g *generators) configure(l *Loop) {
	entries, untrusted := l.ws.Config.Generators, l.ws.Project.Untrusted()
	if l.options.Watch && (!reflect.DeepEqual(g.entries, entries) || !slices.Equal(g.untrusted, untrusted)) {
		g.entries, g.untrusted = entries, untrusted
		g.restart()
		g.lookSoon(l)
	}
}

// changed is called with each batch. A folder stands for all below it.
func (g *generators) changed(l *Loop, paths []string) {
	if slices.ContainsFunc(paths, g.feedsOn) {
		g.restart() // The save may be what mends a generator that hangs.
	}
	// A look under way may be about to learn of more files.
	if l.options.Watch && (g.looks > 0 || slices.ContainsFunc(paths, g.files.Concern)) {
		g.lookSoon(l)
	}
}

// feedsOn reports whether a path is a generator's input, and no generator's output.
func (g *generators) feedsOn(path string) bool { return g.files.IsSource(path) }

func (g *generators) restart() {
	if g.run != nil {
		g.run.again = true
		g.run.cancel()
	}
}

func (g *generators) lookSoon(l *Loop) {
	g.looks++
	l.workers.Go(func() {
		_ = g.look(l, func() {
			g.looks--
			g.startIfDue(l)
		})
	})
}

// look reads the disk on the caller's goroutine, shows what it found, and runs then on the loop's.
func (g *generators) look(l *Loop, then func()) error {
	g.looking.Lock()
	defer g.looking.Unlock()
	set := l.Workspace().Generators()
	reports := set.Check()
	files := set.Files(reports)
	return l.do(func() {
		l.refollow = l.refollow || !slices.Equal(g.files.Folders, files.Folders)
		g.reports, g.files, l.dirty = reports, files, true
		then()
	})
}

func (g *generators) startIfDue(l *Loop) {
	switch {
	case !slices.ContainsFunc(g.reports, (*generate.Report).Pending):
	case g.run != nil:
		g.run.again = true
	default:
		g.start(l, make(chan struct{}))
	}
}

func (g *generators) start(l *Loop, done chan struct{}) {
	ctx, cancel := context.WithCancel(l.ctx)
	run, set := &regeneration{cancel: cancel, done: done}, l.ws.Generators()
	g.run = run
	l.workers.Go(func() {
		defer cancel()
		reports := set.Sync(ctx, generate.OnSave)
		_ = g.look(l, func() {
			if written, saved := generate.News(reports); len(written) > 0 {
				l.notify(generatorTopic, strings.Join(saved, "; "), false)
			}
			if g.run = nil; run.again {
				g.start(l, done)
			} else {
				close(done)
			}
		})
	})
}

// sync runs on the caller's goroutine, before a query looks at the kernels.
func (g *generators) sync(ctx context.Context, l *Loop, q Query) error {
	if !l.options.Watch {
		return g.syncOnce(ctx, l, q)
	}
	now, _ := workspace.LoadConfig(l.Workspace().Root)                                     // The query's own refresh reports a fault.
	if len(l.Workspace().Config.Generators) > 0 || now != nil && len(now.Generators) > 0 { // They, or the consent to them, may have changed.
		if err := l.refresh(); err != nil {
			return err
		}
	}
	var run *regeneration
	err := g.look(l, func() {
		g.startIfDue(l)
		run = g.run
	})
	if err != nil || !q.Build {
		return err
	}
	if run != nil {
		select {
		case <-run.done:
		case <-l.ctx.Done():
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return g.settleDoubts(ctx, l)
}

// settleDoubts runs the generators that only a run can vouch for, so that a server's answer is the one that a one-shot command would give.
func (g *generators) settleDoubts(ctx context.Context, l *Loop) error {
	ws := l.Workspace()
	if len(ws.Config.Generators) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.ctx, cancel)()
	reports := ws.Generators().Sync(ctx, generate.Wait)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return g.look(l, func() {
		if written, saved := generate.News(reports); len(written) > 0 {
			l.notify(generatorTopic, strings.Join(saved, "; "), false)
		}
	})
}

// syncOnce is sync without a server.
func (g *generators) syncOnce(ctx context.Context, l *Loop, q Query) error {
	mode := generate.Look
	if q.Build {
		if mode = generate.Build; q.Force {
			mode = generate.Force
		}
	}
	ws := l.Workspace()
	reports := ws.Generators().Sync(ctx, mode)
	err := ctx.Err()
	written, saved := generate.News(reports)
	if err == nil && len(written) > 0 {
		ws, err = ws.Reload(depgraph.New()) // Kernels may have come or gone.
	}
	if err != nil {
		return err
	}
	return l.do(func() {
		if g.reports, l.dirty = reports, true; len(written) > 0 {
			l.adopt(ws)
			l.notify(generatorTopic, strings.Join(append(written, saved...), "; "), false)
		}
	})
}

func (g *generators) folders() []string { return g.files.Folders }

func (g *generators) shown() (shown []model.Generator) {
	for _, r := range g.reports {
		one := r.Generator
		if g.run != nil && r.Pending() {
			one.State = model.Generating
		}
		shown = append(shown, one)
	}
	return shown
}

// inStep reports whether a program that ran now would have current generated code, for all that is known.
func (g *generators) inStep() bool {
	return g.looks == 0 && g.run == nil && !slices.ContainsFunc(g.reports, (*generate.Report).Behind)
}
