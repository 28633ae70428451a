package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/watcher"
)

func init() { commands = append(commands, doctorCommand) }

// health grades one check.
type health string

const (
	healthy   health = "ok"
	notable   health = "note"
	unhealthy health = "problem"
)

type checkup struct {
	Checks []check `json:"checks"`
}

type check struct {
	Name   string `json:"name"`
	Status health `json:"status"`
	Detail string `json:"detail"`
}

func (c *checkup) add(name string, status health, detail string) {
	c.Checks = append(c.Checks, check{name, status, detail})
}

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
			var c checkup
			c.project(ws)
			c.tools(cmd.Context(), ws)
			c.machine(ws)
			if a.server != nil {
				c.add("server", healthy, fmt.Sprintf("%s/?token=%s (process %d)", a.server.URL, a.server.Token, a.server.PID))
			} else {
				c.add("server", notable, "none runs for this project; start one with `kdev`")
			}
			if a.json {
				return printJSON(a, c)
			}
			colours := map[health]colour{healthy: green, notable: yellow, unhealthy: red}
			for _, line := range c.Checks {
				a.printf("%s %-9s %s\n", a.paint(colours[line.Status], fmt.Sprintf("%-7s", line.Status)), line.Name, printable(line.Detail))
			}
			return nil
		},
	})
}

func (c *checkup) project(ws *workspace.Workspace) {
	origins := map[string]int{}
	for _, k := range ws.Project.Kernels {
		origins[string(k.Origin)]++
	}
	var parts []string
	for origin, n := range origins {
		parts = append(parts, fmt.Sprintf(", %d %s", n, origin))
	}
	slices.Sort(parts)
	c.add("project", healthy, ws.Root+": "+model.Plural(len(ws.Project.Kernels), "kernel")+strings.Join(parts, ""))
	for _, line := range slices.Concat(guesses(ws.Overview().Setup().DefaultTargets(), ws.Project.IncludeRoots, ws.Project.Advice), ws.Project.Notices) {
		c.add("project", notable, line)
	}
	for _, doubt := range ws.Project.Doubts {
		c.add("project", unhealthy, doubt)
	}
	for _, problem := range ws.Graph.Problems() {
		c.add("graph", unhealthy, ws.Explain(problem))
	}
}

func (c *checkup) tools(ctx context.Context, ws *workspace.Workspace) {
	for _, gpu := range ws.Devices() {
		c.add("GPU", healthy, fmt.Sprintf("%s (%s), driver %s", gpu.Name, gpu.Arch, gpu.Driver))
	}
	if len(ws.Devices()) == 0 {
		c.add("GPU", notable, "none found; compiling needs none")
	}
	for _, compiler := range ws.Overview().Compilers() {
		switch {
		case compiler.Path != "":
			c.add("compiler", healthy, strings.TrimSpace(compiler.Name+" "+workspace.CompilerVersion(ctx, compiler.Path, ws.Env))+" at "+compiler.Path)
		case compiler.Kernels > 0:
			c.add("compiler", unhealthy, compiler.Name+" is missing: "+compiler.Install)
		default:
			c.add("compiler", notable, compiler.Name+" is missing, and no kernel here needs it: "+compiler.Install)
		}
	}
}

func (c *checkup) machine(ws *workspace.Workspace) {
	if scratch, err := ws.Store.Scratch(); err != nil {
		c.add("cache", unhealthy, err.Error())
	} else {
		scratch.Remove()
		c.add("cache", healthy, ws.Store.Dir())
	}
	w, err := watcher.New(watcher.Options{Root: ws.Root, Skip: ws.Project.SkipFolder})
	if err != nil {
		c.add("watcher", unhealthy, err.Error())
		return
	}
	defer func() { _ = w.Close() }()
	if mode := w.Mode(); mode.Reason != "" {
		c.add("watcher", notable, mode.Reason)
	} else {
		c.add("watcher", healthy, "file events")
	}
}
