package sources

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// programs shows what the processes under `kdev run` launch. It only reads: each run does its own swaps.
type programs struct {
	rebuild.BaseSource
	wake chan struct{}
}

func (s *programs) Start(port *rebuild.Port) error {
	if s.Port, s.wake = port, make(chan struct{}, 1); !port.Watching() {
		return nil
	}
	return port.Go(s.follow)
}

func (s *programs) Handle(_ context.Context, u rebuild.Update) {
	if len(u.Results) > 0 {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (s *programs) follow(ctx context.Context) {
	const shortestRest, longestRest, restFactor = 250 * time.Millisecond, 2 * time.Second, 20
	judge := live.NewJudge(s.Workspace(), live.Follow)
	var shown []model.Process
	var seen []string
	for rest := shortestRest; ; {
		saved := false
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			saved = true
			judge.Built()
		case <-time.After(rest):
		}
		ws, start := s.Workspace(), time.Now()
		folders, anyRuns := journal.AllProcesses(ws.StateDir), slices.ContainsFunc(shown, func(p model.Process) bool { return p.Running })
		if !saved && !anyRuns && slices.Equal(folders, seen) && !slices.ContainsFunc(folders, journal.IsRunning) || len(folders)+len(shown) == 0 {
			continue
		}
		judge.Use(ws)
		if processes := judge.Recent(ctx, live.RecentRuns); !reflect.DeepEqual(processes, shown) {
			shown = processes
			s.Report(rebuild.News{Processes: shown})
		}
		seen, rest = folders, min(max(shortestRest, restFactor*time.Since(start)), longestRest)
	}
}
