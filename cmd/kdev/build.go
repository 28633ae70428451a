package main

import (
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/rebuild"
)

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
				err = query.Verify(cmd.Context(), ws, status)
			}
			if err != nil {
				return err
			}
			if slices.ContainsFunc(status.Kernels, allButHits) || len(status.Generators) > 0 {
				a.alertServer(cmd.Context())
			}
			return a.conclude(status, listing{}, status.Good(len(args) > 0))
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "compile even what the cache has, remembered errors included")
	cmd.Flags().BoolVar(&verify, "verify", false, "also run the plain compiler, and fail if its machine code differs")
	a.jobsFlag(cmd)
	return a.projectFlags(cmd)
}
