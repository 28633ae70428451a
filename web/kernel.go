package web

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

const maxLogLines = 1000

// timesSeconds is how soon a page shows what `kdev time` has added.
const timesSeconds = 5

func noKernel(name string) *view.NotFound {
	return &view.NotFound{Message: fmt.Sprintf("No kernel is called %q.", name)}
}

func (s *server) kernelView(p *view.Page, a view.Address) view.Content {
	k := p.Kernel(a.Query.Get("kernel"))
	if k == nil {
		return noKernel(a.Query.Get("kernel"))
	}
	v, now := &view.Kernel{Kernel: k, Address: a, Messages: k.Diagnostics}, version{kernel: k}
	if configured := s.loop.Workspace().Kernel(k.Name); configured != nil {
		v.Bundle = configured.Bundle != nil
	}
	if !s.showLiveLog(v) {
		v.Log = s.logs.ask(s.loop, p, k.Name, now, func(context.Context) (*view.Log, error) {
			log, err := s.loop.Log(k.Name)
			return view.NewLog(k.Name, log, maxLogLines), err
		})
	}
	timed := version{kernel: k, text: fmt.Sprint(p.Timings, p.Now.Unix()/timesSeconds)}
	v.Times = *cmp.Or(s.times.ask(s.loop, p, k.Name, timed, func(context.Context) (*[]model.TimeSeries, error) {
		return new(live.Series(s.loop.Workspace(), k.Name, k.Source)), nil
	}).Value, new([]model.TimeSeries))
	v.Past = s.pasts.ask(s.loop, p, k.Name, now, func(context.Context) (*view.Past, error) { return s.past(k.Name), nil })
	v.Includes = s.includes.ask(s.loop, p, k.Name, now, func(context.Context) (*view.Includes, error) { return s.includesOf(k.Name), nil })
	// With one build, a diff compiles the committed source too, so that waits to be asked for.
	if builds := v.Builds(); len(builds) > 1 || len(builds) == 1 && a.Query.Has("to") {
		options := why.DiffOptions{From: a.Number("from"), To: a.Number("to")}
		if options.To == 0 {
			options.To = builds[0].Number
		}
		key, chosen := fmt.Sprint(k.Name, " ", a.Number("from"), a.Number("to")), version{text: fmt.Sprint(options.To)}
		v.Diff = s.diffs.ask(s.loop, p, key, chosen, func(ctx context.Context) (*model.BuildDiff, error) {
			return why.Diff(ctx, s.loop.Workspace(), k.Name, options)
		})
	}
	return v
}

// showLiveLog shows what a running compile has printed so far, and reports whether one runs.
func (s *server) showLiveLog(v *view.Kernel) bool {
	if v.State != model.Compiling {
		return false
	}
	ws := s.loop.Workspace()
	log, _ := s.loop.Log(v.Name)
	k := ws.Kernel(v.Name)
	if !log.Live || k == nil {
		return false
	}
	// The first messages are the ones that matter.
	const maxParsed = 64 << 10
	v.Log.Value = view.NewLog(v.Name, log, maxLogLines)
	if v.Early == "" {
		v.Messages = ws.Diagnostics(k, log.Text[:min(len(log.Text), maxParsed)])
	}
	return true
}

func (s *server) past(name string) *view.Past {
	ws := s.loop.Workspace()
	past := &view.Past{}
	k := ws.Kernel(name)
	if k == nil {
		return past
	}
	for _, build := range ws.History.Kernel(name).Builds {
		past.Builds = append(past.Builds, build.Shown())
		if code, err := ws.Code(k, &build); err == nil {
			past.Code = append(past.Code, code)
		}
	}
	return past
}

func (s *server) includesOf(name string) *view.Includes {
	includes, ws := &view.Includes{}, s.loop.Workspace()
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
