package workspace

import (
	"context"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/project/config"
)

// connect returns the shared cache that some settings name, or nil. It keeps that of previous if they are the same.
func connect(previous *Workspace, settings config.Remote) engine.Shared {
	if p := previous.Project; p != nil && p.Remote.Cache == settings.Cache && p.Remote.ReadOnly == settings.ReadOnly {
		return previous.Shared
	}
	if shared := remote.NewCache(remote.CacheOptions{Store: previous.Store, Config: settings, Env: previous.Env}); shared != nil {
		return shared
	}
	return nil
}

// SharedCache is Shared with its upkeep. It is nil if there is none.
func (u Upkeep) SharedCache() *remote.Cache {
	shared, _ := u.ws.Shared.(*remote.Cache)
	return shared
}

// FinishUploads gives the uploads under way some time, and then gives them up.
func (u Upkeep) FinishUploads(ctx context.Context, limit time.Duration) {
	if shared := u.SharedCache(); shared != nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		shared.Flush(ctx)
	}
}

// Close finishes what the workspace does in the background. It is brief, as it follows Ctrl-C.
func (w *Workspace) Close() { w.Upkeep().FinishUploads(context.Background(), time.Second) }
