package main

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
	"github.com/kdev-tools/kdev/web"
)

// selectKernels loads the project, and returns the names of the kernels that args stand for.
func (a *app) selectKernels(args []string) (*workspace.Workspace, []string, error) {
	ws, err := a.open(args...)
	if err != nil {
		return nil, nil, err
	}
	names, err := ws.Finder().Select(a.dir, args)
	return ws, names, err
}

// query has the project's server answer, and does the work itself if there is none.
func (a *app) query(ctx context.Context, args []string, build bool) (*model.Status, error) {
	if err := a.locate(); err != nil {
		return nil, err
	}
	if len(args) == 0 { // The project then need not be loaded at all.
		if status := a.askServer(ctx, rebuild.Query{Build: build}); status != nil {
			return status, nil
		}
	}
	ws, names, err := a.selectKernels(args)
	if err != nil {
		return nil, err
	}
	q := rebuild.Query{Kernels: names, Build: build}
	if len(args) > 0 {
		if status := a.askServer(ctx, q); status != nil {
			return status, nil
		}
	}
	return a.queryHere(ctx, ws, q)
}

func (a *app) queryHere(ctx context.Context, ws *workspace.Workspace, q rebuild.Query) (*model.Status, error) {
	loop, err := sources.Start(ws, sources.Options{})
	if err != nil {
		return nil, err
	}
	defer loop.Close()
	if q.Build && !a.json {
		defer a.showProgress(loop, q.Kernels)()
	}
	return loop.Sync(ctx, q)
}

// askServer returns nil unless a server runs whose answer is the one that this command would work out.
func (a *app) askServer(ctx context.Context, q rebuild.Query) *model.Status {
	if a.server == nil || !slices.Equal(a.server.Arch, a.options.Arch) {
		return nil
	}
	q.Differing = record.DifferingVariables(a.server.Env, record.HashVariables(a.env))
	status, err := web.Ask(ctx, a.server.URL, a.server.Token, q)
	debuglog.Ignore(err, "use the server")
	switch {
	case err != nil || !a.options.Agrees(status.Variables):
		return nil
	case len(status.Untrusted) > 0 && trust.Blanket(a.getenv): // This command may do what the server may not.
		return nil
	}
	return status
}

// alertServer has a running server look at the disk, and waits for that. No file event tells it of what this command built, removed or allowed.
func (a *app) alertServer(ctx context.Context) { a.askServer(ctx, rebuild.Query{}) }
