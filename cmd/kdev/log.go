package main

import (
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
)

func init() { commands = append(commands, logCommand) }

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
			kernels := ws.Finder().Named(a.dir, args[0])
			if len(kernels) == 0 {
				return ws.Finder().NoMatch(a.dir, args[0])
			}
			var reports []logReport
			for _, k := range kernels {
				report := ws.Builder().Check(ws.Engine.NewChecker(), k)
				log, name := ws.Results().Log(k, report), printable(k.Name)
				if a.json {
					reports = append(reports, logReport{k.Name, report.Kernel.State, report.Kernel.Command, model.PlainLog(log), append([]model.Diagnostic{}, ws.Results().Diagnostics(k, log)...)})
					continue
				}
				switch {
				case report.Inputs.IsZero():
					a.warnf("note: %s is %s: %s\n", name, report.Kernel.State, printable(report.Kernel.Reason))
				case len(log) == 0:
					a.warnf("note: the compiler printed nothing for %s\n", name)
				}
				if len(kernels) > 1 && len(log) > 0 {
					a.printf("%s\n", a.paint(bold, name))
				}
				a.printf("%s", printable(model.PlainLog(log)))
			}
			switch len(reports) {
			case 0:
				return nil
			case 1:
				return printJSON(a, reports[0])
			}
			return printJSON(a, reports)
		},
	})
}
