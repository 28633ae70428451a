package web

import (
	"context"
	"fmt"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
)

// gatherer collects what one view shows.
type gatherer func(*server, *view.Page, view.Address) view.Content

func views() map[view.Path]gatherer {
	return map[view.Path]gatherer{
		view.KernelsPath:   (*server).kernelsView,
		view.KernelPath:    (*server).kernelView,
		view.CodePath:      (*server).codeView,
		view.FilePath:      (*server).fileView,
		view.WhyPath:       (*server).whyView,
		view.GraphPath:     (*server).graphView,
		view.TimelinePath:  (*server).timelineView,
		view.ProcessesPath: (*server).processesView,
		view.CachePath:     (*server).cacheView,
		view.HealthPath:    (*server).healthView,
	}
}

func (s *server) page(snapshot *model.Snapshot, a view.Address) *view.Page {
	p := view.NewPage(snapshot, tallyOf(s.loop.Workspace().Store.Counters()), s)
	if gather := views()[a.Path]; gather != nil {
		p.Content = gather(s, p, a)
	} else {
		p.Content = &view.NotFound{Message: "There is no view at " + string(a.Path) + "."}
	}
	return p
}

func (s *server) kernelsView(p *view.Page, a view.Address) view.Content {
	v := view.NewKernels(p, a)
	v.Problem = view.FirstProblem(p.Snapshot)
	if v.Problem != nil && s.inGraph(v.Problem.File) {
		if text := s.text(p, v.Problem.File); text.Value != nil && !text.Pending {
			v.Problem.Excerpt = view.Around(*text.Value, v.Problem.Line)
		}
	}
	const maxLogs, maxLines = 4, 6
	for _, k := range view.First(p.InState(model.Compiling), maxLogs).Shown {
		if log, _ := s.loop.LiveLog(k.Name); log.Live && len(log.Text) > 0 {
			v.Live = append(v.Live, view.NewLog(k.Name, log, maxLines))
		}
	}
	return v
}

func (*server) timelineView(p *view.Page, a view.Address) view.Content { return view.NewTimeline(p, a) }

func (*server) processesView(*view.Page, view.Address) view.Content { return &view.Processes{} }

func (s *server) cacheView(p *view.Page, _ view.Address) view.Content {
	ws := s.loop.Workspace()
	// Listing a large cache takes a while, so it is done only now and then.
	const seconds = 30
	now := version{text: fmt.Sprint(progress(p).text, " ", s.edits.Load(), " ", p.Now.Unix()/seconds)}
	stats := s.stats.ask(s.loop, p, "", now, func(context.Context) (*view.CacheStats, error) {
		stats, err := ws.Store.Stats()
		return &view.CacheStats{Size: stats.Size, Results: stats.Entries[cache.Result], Stages: stats.Entries[cache.Stage]}, err
	})
	v := &view.Cache{Stats: stats}
	for _, miss := range launcher.RecentMisses(ws.StateDir) {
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

func (s *server) healthView(*view.Page, view.Address) view.Content {
	ws := s.loop.Workspace()
	return &view.Health{GraphProblems: lists.Map(ws.Graph.Problems(), ws.Explain)}
}

// progress changes when a save begins, and when the work on it ends.
func progress(p *view.Page) version {
	v := version{setup: p.Setup}
	if save := p.LastSave(); save != nil {
		v.text = fmt.Sprint(save.Number, save.Pending > 0)
	}
	return v
}
