package main

import (
	"context"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

func init() { commands = append(commands, buildCommand) }

func buildCommand(a *app) *cobra.Command {
	var force, verify bool
	cmd := &cobra.Command{
		Use:   "build [KERNEL|FILE...]",
		Short: "Bring kernels up to date once",
		Long:  "Bring kernels up to date once: all, or those named, or those that a file or folder reaches.\nExits 1 if one is not fresh afterwards.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.locate(); err != nil {
				return err
			}
			// Checks make much garbage and keep little, and this process soon ends.
			const heapGrowth = 300
			debug.SetGCPercent(heapGrowth)
			a.options.Terse = !a.json && !verify
			ws, names, err := a.selectKernels(args)
			if err != nil {
				return err
			}
			ws.Store.Sweep()
			status, err := a.queryHere(cmd.Context(), ws, rebuild.Query{Kernels: names, Build: true, Force: force})
			if err == nil && verify {
				err = a.verify(cmd.Context(), ws, status)
			}
			if err != nil {
				return err
			}
			a.catchUp(cmd.Context(), status)
			return a.conclude(status, listing{}, status.Good(len(args) > 0))
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "compile even what the cache has, remembered errors included")
	cmd.Flags().BoolVar(&verify, "verify", false, "also run the plain compiler, and fail if its machine code differs")
	a.jobsFlag(cmd)
	return a.projectFlags(cmd)
}

// catchUp has a running server look at what was built, which it may have left stale.
func (a *app) catchUp(ctx context.Context, status *model.Status) {
	if slices.ContainsFunc(status.Kernels, allButHits) || len(status.Generators) > 0 {
		a.askServer(ctx, rebuild.Query{})
	}
}

// verify marks as failed each kernel whose result a clean compile does not repeat.
func (a *app) verify(ctx context.Context, ws *workspace.Workspace, status *model.Status) error {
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
			difference, err := ws.Builder().Verify(ctx, ws.Kernel(k.Name), k)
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
