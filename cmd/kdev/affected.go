package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/workspace"
)

type affectedReport struct {
	Kernels []affectedKernel `json:"kernels"`
}

type affectedKernel struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Chain lists the files from the source to the first argument that reaches it.
	Chain    []string  `json:"chain"`
	Includes []include `json:"includes"`
}

type include struct {
	From string `json:"from"`
	Line int    `json:"line"`
	To   string `json:"to"`
}

func affectedCommand(a *app) *cobra.Command {
	return a.projectFlags(&cobra.Command{
		Use:   "affected FILE...",
		Short: "List the kernels that files reach, compiling nothing",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			ws, err := a.open()
			if err != nil {
				return err
			}
			reachedBy, err := a.reach(ws, args)
			if err != nil {
				return err
			}
			report := affectedReport{Kernels: []affectedKernel{}}
			for _, k := range ws.Project.Kernels {
				switch path, reached := reachedBy[k.Name]; {
				case reached && a.json:
					report.Kernels = append(report.Kernels, chainTo(ws, k.Name, path))
				case reached:
					a.printf("%s\n", printable(k.Name))
				}
			}
			if a.json {
				return printJSON(a, report)
			}
			return nil
		},
	})
}

// reach returns, for each kernel that args reach, the first path that does.
func (a *app) reach(ws *workspace.Workspace, args []string) (map[string]string, error) {
	ws.Finder().Correct()
	reachedBy := map[string]string{}
	for _, arg := range slices.Backward(args) {
		path := ws.Finder().Locate(a.dir, arg)
		names := ws.Finder().Affected(path)
		if _, err := os.Lstat(path); err != nil && len(names) == 0 {
			return nil, ws.Finder().NoMatch(a.dir, arg)
		}
		for _, name := range names {
			reachedBy[name] = path
		}
	}
	return reachedBy, nil
}

func chainTo(ws *workspace.Workspace, name, path string) affectedKernel {
	source := ws.Kernel(name).Source
	k := affectedKernel{Name: name, Source: source, Chain: []string{source}, Includes: []include{}}
	for _, edge := range ws.Finder().Chain(name, path) {
		k.Chain = append(k.Chain, ws.Show(edge.To))
		k.Includes = append(k.Includes, include{ws.Show(edge.From), edge.Line, ws.Show(edge.To)})
	}
	return k
}
