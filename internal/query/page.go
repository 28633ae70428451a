package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
)

// patience lets a quick answer be in the first paint, with no flicker of "working".
const patience = 60 * time.Millisecond

// gathering is the state of one call of Page.
type gathering struct {
	*Service
	projectFiles
	page    *view.Page
	address view.Address
}

// views gives the function that gathers each view's content.
func views() map[view.Path]func(*gathering) view.Content {
	return map[view.Path]func(*gathering) view.Content{
		view.KernelsPath:   (*gathering).kernelsView,
		view.KernelPath:    (*gathering).kernelView,
		view.CodePath:      (*gathering).codeView,
		view.FilePath:      (*gathering).fileView,
		view.WhyPath:       (*gathering).whyView,
		view.GraphPath:     (*gathering).graphView,
		view.TimelinePath:  func(g *gathering) view.Content { return view.NewTimeline(g.page, g.address) },
		view.ProcessesPath: func(*gathering) view.Content { return &view.Processes{} },
		view.CachePath:     (*gathering).cacheView,
		view.HealthPath:    (*gathering).healthView,
	}
}

// PagePaths lists the paths that have a view.
func PagePaths() []view.Path { return slices.Sorted(maps.Keys(views())) }

// Page returns what an address shows now. While the page is Waiting, ask again soon.
func (s *Service) Page(snapshot *model.Snapshot, a view.Address) *view.Page {
	files := projectFiles{s.loop.Workspace()}
	page := view.NewPage(snapshot, tallyOf(files.ws.Store.Counters()), files)
	if gather := views()[a.Path]; gather != nil {
		page.Content = gather(&gathering{s, files, page, a})
	} else {
		page.Content = &view.NotFound{Message: "There is no view at " + string(a.Path) + "."}
	}
	return page
}

// show returns an answer as far as it is known, and tells the page if that is not the end.
func show[T any](g *gathering, q question[T]) view.Answer[T] {
	answer := q.ask(g.run, patience)
	g.page.Waiting = g.page.Waiting || answer.Pending
	return answer
}

// showUnless is show for work that is not always worth doing yet. It then gives the old answer, as pending.
func showUnless[T any](g *gathering, later bool, q question[T]) view.Answer[T] {
	if later {
		return q.postpone()
	}
	return show(g, q)
}

// progress changes when a save begins, and when the work on it ends.
func (g *gathering) progress() string {
	if save := g.page.LastSave(); save != nil {
		return fmt.Sprint(save.Number, save.Pending > 0)
	}
	return ""
}

// graphVersion changes when the include graph may have.
func (g *gathering) graphVersion() version { return version{setup: g.page.Setup, text: g.progress()} }

// every changes once in each period, and after each action. It is for what other processes may change, with no event.
func (g *gathering) every(period time.Duration) string {
	return fmt.Sprint(" ", g.edits.Load(), " ", g.page.Now.Truncate(period).Unix())
}

func (g *gathering) kernelsView() view.Content {
	v := view.NewKernels(g.page, g.address)
	v.Problem = view.FirstProblem(g.page.Snapshot)
	if v.Problem != nil && g.inGraph(v.Problem.File) {
		if text := g.text(v.Problem.File); !text.Pending {
			v.Problem.Excerpt = view.Around(text.Value, v.Problem.Line)
		}
	}
	const maxLogs, maxLines = 4, 6
	for _, k := range view.First(g.page.InState(model.Compiling), maxLogs).Shown {
		if log, _ := g.loop.LiveLog(k.Name); len(log.Text) > 0 {
			v.Live = append(v.Live, view.NewLog(k.Name, log, maxLines))
		}
	}
	return v
}

func (g *gathering) cacheView() view.Content {
	// Listing a large cache takes a while, so it is done only now and then.
	now := version{text: g.progress() + g.every(30*time.Second)}
	v := &view.Cache{}
	v.Stats = show(g, g.stats.question("", now, func(context.Context) (*view.CacheStats, error) {
		stats, err := g.ws.Store.Stats()
		return &view.CacheStats{Size: stats.Size, Results: stats.Entries[cache.Result], Stages: stats.Entries[cache.Stage]}, err
	}))
	for _, miss := range launcher.RecentMisses(g.ws.StateDir) {
		v.Misses = append(v.Misses, view.Miss{Time: miss.Time, Source: miss.Source, Reason: miss.Reason})
	}
	return v
}

func tallyOf(counters engine.Tally) view.Tally {
	tally := view.Tally{
		Hits: counters[engine.Hits], Cutoffs: counters[engine.Cutoffs], Compiles: counters[engine.Compiles],
		Background: counters[engine.BackgroundCompiles], Consumed: counters[engine.Consumed], Saved: counters.Saved(),
		Misses: map[string]int64{}, Bypasses: launcher.Unchanged(counters),
	}
	for cause, n := range counters.Misses() {
		tally.Misses[string(cause)] = n
	}
	return tally
}

func (g *gathering) healthView() view.Content {
	return &view.Health{GraphProblems: lists.Map(g.ws.Graph.Problems(), g.ws.Explain)}
}
