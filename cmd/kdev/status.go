package main

import (
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

func statusCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status [KERNEL|FILE...]",
		Short: "Show the state of each kernel, compiling nothing",
		Long:  "Show the state of each kernel as the disk has it now, compiling nothing.\nExits 1 if one is not fresh, or a generator is not known to be current.",
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := a.query(cmd.Context(), args, false)
			if err != nil {
				return err
			}
			if !a.json {
				for _, line := range view.Guesses(status.DefaultTargets, status.IncludeRoots, status.Advice) {
					status.Notices = append(status.Notices, model.Notice{Text: line})
				}
			}
			return a.conclude(status, listing{hits: true, all: all}, status.Good(len(args) > 0))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every kernel, however many there are")
	return a.projectFlags(cmd)
}
