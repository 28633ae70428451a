package main

import (
	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/diag"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func init() { commands = append(commands, logCommand) }

type logReport struct {
	Name        string            `json:"name"`
	State       model.State       `json:"state"`
	Command     string            `json:"command"`
	Log         string            `json:"log"`
	Diagnostics []diag.Diagnostic `json:"diagnostics"`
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
			k, err := a.oneKernel(ws, args[0])
			if err != nil {
				return err
			}
			report := ws.Check(ws.Engine.Look(), k)
			log := ws.Log(k, report)
			if a.json {
				return printJSON(a, logReport{k.Name, report.Kernel.State, report.Kernel.Command, diag.Plain(log), append([]diag.Diagnostic{}, ws.Diagnostics(k, log)...)})
			}
			switch name := printable(k.Name); {
			case report.Inputs.IsZero():
				a.warnf("note: %s is %s: %s\n", name, report.Kernel.State, printable(report.Kernel.Reason))
			case len(log) == 0:
				a.warnf("note: the compiler printed nothing for %s\n", name)
			}
			a.printf("%s", printable(diag.Plain(log)))
			return nil
		},
	})
}

// oneKernel returns the kernel that arg names.
func (a *app) oneKernel(ws *workspace.Workspace, arg string) (*project.Kernel, error) {
	kernels := ws.Named(a.dir, arg)
	switch len(kernels) {
	case 0:
		return nil, ws.NoMatch(a.dir, arg)
	case 1:
		return kernels[0], nil
	}
	names := make([]string, len(kernels))
	for i, k := range kernels {
		names[i] = workspace.Quote(k.Name)
	}
	return nil, &workspace.NoMatchError{Message: arg + " has several variants; name one of " + some(names)}
}
