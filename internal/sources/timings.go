package sources

import (
	"context"
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// timings replays the captures of the functions that a save changed. It does so in Handle, for which
// `kdev wait` and --exec wait, so that a replay never runs beside the user's own benchmark.
type timings struct {
	rebuild.BaseSource
	judge  *live.Judge
	bySave map[int][]model.Timing
}

func (s *timings) Handle(ctx context.Context, u rebuild.Update) {
	built := slices.ContainsFunc(u.Results, func(r rebuild.Result) bool { return r.Report.Result.Status == engine.Good })
	save := u.Snapshot.LastSave()
	if !s.Watching() || !built || save == nil {
		return
	}
	captures := live.Captures(u.Workspace)
	if len(captures) == 0 {
		return
	}
	if s.judge == nil {
		s.judge = live.NewJudge(u.Workspace, live.Follow)
	}
	s.judge.Use(u.Workspace)
	timed, err := s.judge.Time(ctx, captures, live.TimeOptions{OnSave: true})
	if err != nil || len(timed) == 0 {
		return
	}
	// What was timed may be the code of a later save, which then gets its own answer.
	if slices.ContainsFunc(s.Snapshot().Saves, func(later *model.Save) bool { return later.Number > save.Number && later.Reached > 0 }) {
		s.judge = nil
		return
	}
	next := map[int][]model.Timing{}
	maps.Copy(next, s.bySave)
	maps.DeleteFunc(next, func(number int, _ []model.Timing) bool { return number < u.Snapshot.Saves[0].Number })
	next[save.Number] = slices.Concat(next[save.Number], timed)
	s.bySave = next
	s.Report(rebuild.News{Timings: next})
}
