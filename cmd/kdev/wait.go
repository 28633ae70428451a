package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
)

func waitCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:     "wait [KERNEL|FILE...]",
		Short:   "Block until every earlier save is built",
		Long:    "Block until every earlier save is built and published. With no server, build.\nExits 1 if a kernel or a generator is not known to be current, or a file under loads is stale or looks old.\nIt names the outputs that await your build, and does not fail on them: `kdev audit` does.",
		Example: "  kdev wait && ninja && kdev audit && ./bench",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.locate(); err != nil {
				return err
			}
			saveTold := a.tellOnce()
			status, err := a.query(cmd.Context(), args, true)
			if err != nil {
				return err
			}
			defer saveTold()
			return a.conclude(status, listing{}, status.Good(len(args) > 0) && !slices.ContainsFunc(status.Findings, model.Finding.BlocksWait))
		},
	})
}
