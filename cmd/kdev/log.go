package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
)

type logReport struct {
	Name        string             `json:"name"`
	State       model.State        `json:"state"`
	Command     string             `json:"command"`
	Log         string             `json:"log"`
	Diagnostics []model.Diagnostic `json:"diagnostics"`
}

func logCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:   "log KERNEL",
		Short: "Print what the compiler said",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			ws, err := a.open(args...)
			if err != nil {
				return err
			}
			kernels, err := a.named(ws, args[0])
			if err != nil {
				return err
			}
			var reports []logReport
			for _, k := range kernels {
				report := ws.Builder().Check(ws.Engine.NewChecker(), k)
				log := ws.Results().Log(k, report)
				if a.json {
					reports = append(reports, logReport{k.Name, report.Kernel.State, report.Kernel.Command, model.PlainLog(log), append([]model.Diagnostic{}, ws.Results().Diagnostics(k, log)...)})
					continue
				}
				switch {
				case report.Inputs.IsZero():
					a.note(fmt.Sprintf("%s is %s: %s", k.Name, report.Kernel.State, report.Kernel.Reason))
				case len(log) == 0:
					a.note("the compiler printed nothing for " + k.Name)
				}
				if len(kernels) > 1 && len(log) > 0 {
					a.printLine(bold, k.Name)
				}
				a.printf("%s", printable(model.PlainLog(log)))
			}
			if a.json {
				return printVariants(a, reports)
			}
			return nil
		},
	})
}
