package query

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/internal/workspace"
)

const maxLogLines = 1000

// outsideDelay is how soon a page shows what `kdev time` or `kdev mark` has added.
const outsideDelay = 5 * time.Second

func noKernel(name string) *view.NotFound {
	return &view.NotFound{Message: fmt.Sprintf("No kernel is called %q.", name)}
}

func (g *gathering) kernelView() view.Content {
	k := g.page.Kernel(g.address.Query.Get("kernel"))
	if k == nil {
		return noKernel(g.address.Query.Get("kernel"))
	}
	v, now := &view.Kernel{Kernel: k, Address: g.address, Messages: k.Diagnostics}, version{kernel: k}
	if configured := g.ws.Kernel(k.Name); configured != nil {
		v.Bundle = configured.Bundle != nil
	}
	if !g.showLiveLog(v) {
		v.Log = show(g, g.logs.question(k.Name, now, func(context.Context) (*view.Log, error) {
			log, err := g.Log(k.Name)
			return view.NewLog(k.Name, log, maxLogLines), err
		}))
	}
	timed := version{kernel: k, text: fmt.Sprint(g.page.Timings) + g.every(outsideDelay)}
	v.Times = show(g, g.series.question(k.Name, timed, func(context.Context) ([]model.TimeSeries, error) {
		return live.Series(g.ws, k.Name, k.Source), nil
	})).Value
	v.Past = g.past(k)
	v.Pair = v.Past.Value.Choose(g.address, "to")
	v.Includes = show(g, g.includes.question(k.Name, now, func(context.Context) (*view.Includes, error) { return includesOf(g.ws, k.Name), nil }))
	if v.Pair.From != nil {
		v.Diff = g.diff(k, v.Pair.From.Number, v.Pair.To.Number)
	}
	return v
}

func (g *gathering) diff(k *model.Kernel, from, to int) view.Answer[*model.BuildDiff] {
	return show(g, g.diffs.question(fmt.Sprint(k.Name, " ", from, " ", to), version{text: k.Artifact}, func(ctx context.Context) (*model.BuildDiff, error) {
		builds, err := buildsOf(g.ws, k.Name)
		if err != nil {
			return nil, err
		}
		return builds.diff(ctx, from, to)
	}))
}

// showLiveLog shows what a running compile has printed so far, and reports whether one runs.
func (g *gathering) showLiveLog(v *view.Kernel) bool {
	if v.State != model.Compiling {
		return false
	}
	log, _ := g.loop.LiveLog(v.Name)
	k := g.ws.Kernel(v.Name)
	if !log.Live || k == nil {
		return false
	}
	// The first messages are the ones that matter.
	const maxParsed = 64 << 10
	v.Log.Value = view.NewLog(v.Name, log, maxLogLines)
	if v.Early == "" {
		v.Messages = g.ws.Results().Diagnostics(k, lists.First(log.Text, maxParsed))
	}
	return true
}

// past lists a kernel's builds.
func (g *gathering) past(k *model.Kernel) view.Answer[*view.Past] {
	return show(g, g.pasts.question(k.Name, version{kernel: k, text: g.every(outsideDelay)}, func(context.Context) (*view.Past, error) {
		builds, err := buildsOf(g.ws, k.Name)
		if err != nil {
			return nil, err
		}
		return builds.past(), nil
	}))
}

func includesOf(ws *workspace.Workspace, name string) *view.Includes {
	includes := &view.Includes{}
	read, _ := ws.Graph.Files(name)
	for _, path := range read {
		if file := ws.Show(path); filepath.IsAbs(file) {
			includes.Outside++
		} else {
			includes.Files = append(includes.Files, file)
		}
	}
	for _, missing := range ws.Graph.Unresolved(name) {
		// The graph does not know the compiler's own folders, where most others lead.
		if file := ws.Show(missing.From); !missing.Angled && !filepath.IsAbs(file) && !readsAny(read, missing.Name) {
			includes.Unresolved = append(includes.Unresolved, view.Unresolved{File: file, Line: missing.Line, Name: missing.Name})
		}
	}
	return includes
}

func readsAny(read []string, name string) bool {
	return slices.ContainsFunc(read, func(path string) bool { return strings.HasSuffix(path, "/"+name) })
}
