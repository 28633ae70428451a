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
	poller *poller
}

func (s *programs) Start(port *rebuild.Port) error {
	s.Port, s.poller = port, newPoller(250*time.Millisecond, 2*time.Second, 20)
	if !port.Watching() {
		return nil
	}
	return port.Go(s.follow)
}

func (s *programs) Handle(_ context.Context, u rebuild.Update) {
	if len(u.Results) > 0 {
		s.poller.wake.Raise()
	}
}

func (s *programs) follow(ctx context.Context) {
	judge := live.NewJudge(s.Workspace(), live.Follow)
	var shown []model.Process
	var seen []string
	s.poller.run(ctx, func(built bool) {
		if built {
			judge.Built()
		}
		ws := s.Workspace()
		folders := journal.AllProcesses(ws.StateDir)
		wasRunning := slices.ContainsFunc(shown, func(p model.Process) bool { return p.Running })
		mayDiffer := built || wasRunning || !slices.Equal(folders, seen) || slices.ContainsFunc(folders, journal.IsRunning)
		if !mayDiffer || len(folders)+len(shown) == 0 {
			return
		}
		judge.Use(ws)
		if processes := judge.Recent(ctx, live.RecentRuns); !reflect.DeepEqual(processes, shown) {
			shown = processes
			s.Report(rebuild.News{Processes: shown})
		}
		seen = folders
	})
}
