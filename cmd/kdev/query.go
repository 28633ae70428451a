package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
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
	if len(args) == 0 {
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

// askServer returns nil if no server gave an answer.
func (a *app) askServer(ctx context.Context, q rebuild.Query) *model.Status {
	if !a.serverAgrees() {
		return nil
	}
	values := url.Values{"kernel": q.Kernels, "differs": record.DifferingVariables(a.server.Env, record.HashVariables(a.env))}
	method, route, form := http.MethodGet, "/api/status?"+values.Encode(), ""
	if q.Build {
		method, route, form = http.MethodPost, "/api/wait", values.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, a.server.URL+route, strings.NewReader(form))
	if err != nil {
		return nil
	}
	request.Header.Set("Authorization", "Bearer "+a.server.Token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	var status model.Status
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&status) != nil || !a.options.Agrees(status.Variables) {
		return nil
	}
	if len(status.Untrusted) > 0 && trust.Blanket(a.getenv) { // This command may do what the server may not.
		return nil
	}
	return &status
}
