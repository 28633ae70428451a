package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
)

func doctorCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:   "doctor",
		Short: "Check the GPU, compilers, cache and watcher",
		Long:  "Check the GPU, compilers, cache and watcher, and say how to mend what is wrong.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ws, err := a.open()
			if err != nil {
				return err
			}
			checkup := query.Checkup(cmd.Context(), ws, a.server)
			if a.json {
				return printJSON(a, checkup)
			}
			colours := map[model.Health]colour{model.Healthy: green, model.Notable: yellow, model.Unhealthy: red}
			for _, line := range checkup.Checks {
				a.printf("%s %-9s %s\n", a.paint(colours[line.Status], fmt.Sprintf("%-7s", line.Status)), line.Name, printable(line.Detail))
			}
			return nil
		},
	})
}
