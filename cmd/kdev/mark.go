package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func markCommand(a *app) *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:   "mark [NAME]",
		Short: "Name the current builds as a baseline for --since",
		Long: "Name the current builds and sources, so that `--since NAME` compares with them. They are kept from eviction.\n" +
			"A name that is in use moves. With no name, list the marks.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if remove && len(args) == 0 {
				return usageError{errors.New("name the mark to delete")}
			}
			ws, err := a.open()
			if err != nil {
				return err
			}
			if remove {
				if _, found := ws.History.Mark(args[0]); !found {
					return &workspace.NoMatchError{Message: "there is no mark " + args[0] + "; `kdev mark` lists them"}
				} else if err := ws.History.DeleteMark(args[0]); err != nil {
					return err
				}
			}
			if remove || len(args) == 0 {
				return a.listMarks(ws)
			}
			mark, err := baseline.Mark(cmd.Context(), ws, args[0])
			if err != nil {
				return err
			} else if a.json {
				return printJSON(a, mark)
			}
			a.printf("marked %s as %s; compare with `kdev why --since %[2]s`\n", model.Plural(len(mark.Builds), "build"), printable(workspace.Quote(mark.Name)))
			for _, note := range mark.Notes {
				a.note(note)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&remove, "delete", false, "forget the mark, and list the rest")
	a.jobsFlag(cmd)
	return a.projectFlags(cmd)
}

func (a *app) listMarks(ws *workspace.Workspace) error {
	marks, err := baseline.Marks(ws)
	if err != nil {
		return err
	} else if a.json {
		return printJSON(a, marks)
	}
	for _, mark := range marks {
		a.printf("%s  %s  %s\n", mark.Time.Local().Format(time.Stamp), printable(mark.Name), model.Plural(len(mark.Builds), "build"))
	}
	return nil
}

func sinceFlag(cmd *cobra.Command, since *string) {
	cmd.Flags().StringVar(since, "since", "", "compare with `REF`: a mark, a build's number or a git revision")
}

// parseSince returns nil if the flag was not given.
func parseSince(cmd *cobra.Command, ws *workspace.Workspace, since string) (*baseline.Ref, error) {
	if !cmd.Flags().Changed("since") {
		return nil, nil
	}
	return baseline.Parse(cmd.Context(), ws, since)
}
