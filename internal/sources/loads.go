package sources

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdev-tools/kdev/internal/explain/audit"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/rebuild"
)

// loads finds out whether the files under loads, and the outputs of the user's build, have the kernels' current code.
type loads struct {
	rebuild.BaseSource
	files  audit.Loads
	poller *poller      // nil until the files are followed
	audits atomic.Int64 // how many have begun

	mu       sync.Mutex
	reported int64 // the audit whose findings the loop has
}

func (s *loads) Handle(_ context.Context, u rebuild.Update) {
	if s.poller == nil && s.Watching() && slices.ContainsFunc(u.Workspace.Project.Kernels, audit.Audited) {
		s.poller = newPoller(pollInterval, 10*time.Second, 50)
		_ = s.Go(s.follow) // It fails only when kdev is stopping.
	}
	if s.poller != nil && len(u.Results) > 0 {
		s.poller.wake.Raise()
	}
}

// pollInterval is how soon a change of a loads file shows. Those files lie behind wildcards in
// folders that come and go, often on NFS, so they are polled.
const pollInterval = 500 * time.Millisecond

// follow audits the files after each result, and when they change.
func (s *loads) follow(ctx context.Context) {
	s.poller.run(ctx, func(bool) {
		effort := audit.Refresh
		if s.Snapshot().Paused {
			effort = audit.Glance
		}
		s.audit(ctx, effort)
	})
}

func (s *loads) audit(ctx context.Context, effort audit.Effort) {
	number := s.audits.Add(1)
	findings := s.files.Audit(ctx, s.Workspace(), s.Snapshot(), effort)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil && number > s.reported {
		s.reported = number
		s.Report(newsOf(findings))
	}
}

func (s *loads) Finish(ctx context.Context, q rebuild.Query) error {
	if q.Build {
		s.audit(ctx, audit.Thorough)
	} else {
		s.audit(ctx, audit.Glance)
	}
	return nil
}

// newsOf words old outputs as a note, and no problem: every save makes some, and the user's next build mends them.
func newsOf(findings []model.Finding) rebuild.News {
	news := rebuild.News{Findings: findings}
	var awaiting []string
	for _, f := range findings {
		if f.BuildOutput {
			awaiting = lists.AppendNew(awaiting, f.Path)
		}
	}
	if len(awaiting) > 0 {
		news.Notices = []model.Notice{{Text: "waiting for your build: " + model.Some(awaiting, 3) + "; afterwards, `kdev audit` checks that it took the edit"}}
	}
	return news
}
