package workspace

import (
	"context"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/build/remote"
)

// connect sets Shared as the configuration says, if the user allows that. previous is the workspace that this one replaces.
func (w *Workspace) connect(previous *Workspace) {
	now := w.Project.Remote
	if p := previous.Project; p != nil && p.Remote.Cache == now.Cache && p.Remote.ReadOnly == now.ReadOnly {
		return
	}
	w.Shared = nil
	if shared := remote.NewCache(remote.CacheOptions{Store: w.Store, Config: now, Env: w.Env}); shared != nil {
		w.Shared = shared
	}
}

// SharedCache is Shared with its upkeep. It is nil if there is none.
func (w *Workspace) SharedCache() *remote.Cache {
	shared, _ := w.Shared.(*remote.Cache)
	return shared
}

// Cluster compiles through the configuration's exec.
func (w *Workspace) Cluster() remote.Cluster {
	self, _ := os.Executable() // Without it no job starts, and the notice says so.
	return remote.Cluster{Exec: w.Project.Remote.Exec, Kdev: self, Dir: w.Root, Env: w.Env, Store: w.Store, Engine: w.Engine}
}

// FinishUploads gives the uploads under way some time, and then gives them up.
func (w *Workspace) FinishUploads(ctx context.Context, limit time.Duration) {
	if shared := w.SharedCache(); shared != nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		shared.Flush(ctx)
	}
}

// Close finishes what the workspace does in the background. It is brief, as it follows Ctrl-C.
func (w *Workspace) Close() { w.FinishUploads(context.Background(), time.Second) }
