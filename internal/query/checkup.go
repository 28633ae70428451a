package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/watcher"
)

// checkup is a model.Checkup under way.
type checkup model.Checkup

func (c *checkup) add(name string, status model.Health, detail string) {
	c.Checks = append(c.Checks, model.Check{Name: name, Status: status, Detail: detail})
}

// Checkup looks at the project, the tools and the machine. server is nil if none runs.
func Checkup(ctx context.Context, ws *workspace.Workspace, server *workspace.Server) model.Checkup {
	var c checkup
	c.project(ws)
	c.tools(ctx, ws)
	c.machine(ws)
	if server != nil {
		c.add("server", model.Healthy, fmt.Sprintf("%s/?token=%s (process %d)", server.URL, server.Token, server.PID))
	} else {
		c.add("server", model.Notable, "none runs for this project; start one with `kdev`")
	}
	return model.Checkup(c)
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
	c.add("project", model.Healthy, ws.Root+": "+model.Plural(len(ws.Project.Kernels), "kernel")+strings.Join(parts, ""))
	for _, line := range slices.Concat(view.Guesses(ws.Overview().Setup().DefaultTargets(), ws.Project.IncludeRoots, ws.Project.Advice), ws.Project.Notices) {
		c.add("project", model.Notable, line)
	}
	for _, doubt := range ws.Project.Doubts {
		c.add("project", model.Unhealthy, doubt)
	}
	for _, problem := range ws.Graph.Problems() {
		c.add("graph", model.Unhealthy, ws.Explain(problem))
	}
}

func (c *checkup) tools(ctx context.Context, ws *workspace.Workspace) {
	for _, gpu := range ws.Devices() {
		c.add("GPU", model.Healthy, fmt.Sprintf("%s (%s), driver %s", gpu.Name, gpu.Arch, gpu.Driver))
	}
	if len(ws.Devices()) == 0 {
		c.add("GPU", model.Notable, "none found; compiling needs none")
	}
	for _, compiler := range ws.Overview().Compilers() {
		switch {
		case compiler.Path != "":
			c.add("compiler", model.Healthy, strings.TrimSpace(compiler.Name+" "+workspace.CompilerVersion(ctx, compiler.Path, ws.Env))+" at "+compiler.Path)
		case compiler.Kernels > 0:
			c.add("compiler", model.Unhealthy, compiler.Name+" is missing: "+compiler.Install)
		default:
			c.add("compiler", model.Notable, compiler.Name+" is missing, and no kernel here needs it: "+compiler.Install)
		}
	}
}

func (c *checkup) machine(ws *workspace.Workspace) {
	if scratch, err := ws.Store.Scratch(); err != nil {
		c.add("cache", model.Unhealthy, err.Error())
	} else {
		scratch.Remove()
		c.add("cache", model.Healthy, ws.Store.Dir())
	}
	w, err := watcher.New(watcher.Options{Root: ws.Root, Skip: ws.Project.SkipFolder})
	if err != nil {
		c.add("watcher", model.Unhealthy, err.Error())
		return
	}
	defer func() { _ = w.Close() }()
	if mode := w.Mode(); mode.Reason != "" {
		c.add("watcher", model.Notable, mode.Reason)
	} else {
		c.add("watcher", model.Healthy, "file events")
	}
}
