package sources

import (
	"context"
	"log/slog"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/rebuild"
)

// artifacts notices when a fresh kernel's binary leaves the cache, as when another process clears or shrinks that.
type artifacts struct{ rebuild.BaseSource }

func (a *artifacts) Start(port *rebuild.Port) error {
	a.Port = port
	if !a.Watching() {
		return nil
	}
	return a.Go(a.poll)
}

// poll takes half a percent of a core at most. The cache has too many folders to watch.
func (a *artifacts) poll(ctx context.Context) {
	newPoller(time.Second, time.Hour, 200).run(ctx, func(bool) {
		var lost []string
		for _, k := range a.Snapshot().Kernels {
			if k.State == model.Fresh && !filesys.Exists(k.Artifact) {
				lost = append(lost, k.Name)
			}
		}
		if len(lost) > 0 {
			slog.Debug("artifacts have left the cache", "kernels", lost)
			a.Recheck(lost)
		}
	})
}
