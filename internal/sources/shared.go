package sources

import (
	"context"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// lastUploads is how long a one-shot build waits for its uploads.
const lastUploads = 15 * time.Second

// sharedCache shows the faults of the cache that a team shares.
type sharedCache struct {
	rebuild.BaseSource
	mu sync.Mutex // orders the reports
}

func (s *sharedCache) Handle(_ context.Context, u rebuild.Update) {
	if shared := u.Workspace.Upkeep().SharedCache(); shared != nil {
		shared.OnNotice(func() { go s.report() })
	}
	s.report()
}

// Finish lets a one-shot build end its uploads, so that its status can tell of their fate.
func (s *sharedCache) Finish(ctx context.Context, _ rebuild.Query) error {
	if !s.Watching() {
		s.Workspace().Upkeep().FinishUploads(ctx, lastUploads)
	}
	s.report()
	return nil
}

func (s *sharedCache) report() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var news rebuild.News
	if shared := s.Workspace().Upkeep().SharedCache(); shared != nil {
		news.Notices = notices(model.Notice{Text: shared.Notice()})
	}
	s.Report(news)
}
