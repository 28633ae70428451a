package query

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Verify marks as failed each kernel whose result a clean compile does not repeat.
func Verify(ctx context.Context, ws *workspace.Workspace, status *model.Status) error {
	ws, err := ws.Reload(ws.Graph) // A generator may have added kernels.
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(ws.Slots())
	for _, k := range status.Kernels {
		if k.State != model.Fresh && k.State != model.Failed {
			continue
		}
		group.Go(func() error {
			configured := ws.Kernel(k.Name)
			if configured == nil {
				return workspace.NoKernel(k.Name)
			}
			difference, err := ws.Builder().Verify(ctx, configured, k)
			k.Outcome = model.Compiled
			if difference == "" {
				k.Notes = append(slices.Clip(k.Notes), "verified")
			} else {
				k.State, k.Artifact = model.Failed, ""
				k.Reason = "verification failed: " + difference + "; `kdev build --force` replaces the cached result"
			}
			return err
		})
	}
	return group.Wait()
}
