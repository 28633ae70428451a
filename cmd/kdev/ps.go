package main

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
)

func psCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:   "ps",
		Short: "Show what programs under `kdev run` launched, and whether that code is current",
		Long: "Show the running and recent processes that `kdev run` observed, the newest first, with the functions that they launched.\n" +
			"It compiles what it needs to judge them. Exits 0 whatever the verdicts.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ws, err := a.open()
			if err != nil {
				return err
			}
			processes := live.NewJudge(ws, live.Compile).Recent(cmd.Context(), live.RecentRuns)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if a.json {
				return printJSON(a, model.Processes{Processes: processes})
			}
			if len(processes) == 0 {
				a.printf("no program of this project has launched a function under `kdev run`\n")
			}
			for _, p := range processes {
				a.printProcess(p)
			}
			return nil
		},
	})
}

func (a *app) printProcess(p model.Process) {
	a.printf("%s %s %s\n", a.paint(bold, fmt.Sprint(p.PID)), printable(p.Command), a.paint(dim, "("+p.State()+", started "+p.Started.Format(time.DateTime)+")"))
	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	for _, f := range p.Functions {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t\n", oneLine(f.Name), oneLine(cmp.Or(f.Kernel, "?")), f.Count(), f.Shape)
	}
	_ = table.Flush() // It writes to memory.
	for i, row := range strings.Split(rows.String(), "\n")[:len(p.Functions)] {
		f := p.Functions[i]
		c := map[model.CodeVerdict]colour{model.CodeCurrent: green, model.CodeSwapped: green, model.CodeStale: red, model.CodeUnknown: yellow}[f.Verdict]
		a.printf("  %s%s\n", row, a.paint(c, string(f.Verdict)))
		for _, remark := range f.Remarks() {
			a.printf("    %s\n", printable(remark))
		}
	}
	for _, problem := range p.Problems {
		a.printf("  %s\n", a.paint(red, printable(problem)))
	}
	if p.LibraryFunctions > 0 {
		a.printf("  %s\n", a.paint(dim, model.Plural(p.LibraryFunctions, "library function")))
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }
