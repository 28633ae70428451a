package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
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
			log, err := s.queries.Log(k.Name)
			return view.NewLog(k.Name, log, maxLogLines), err
		})
	}
	timed := version{kernel: k, text: fmt.Sprint(p.Timings, p.Now.Unix()/timesSeconds)}
	v.Times = *cmp.Or(s.times.ask(s.loop, p, k.Name, timed, func(context.Context) (*[]model.TimeSeries, error) {
		return new(live.Series(s.loop.Workspace(), k.Name, k.Source)), nil
	}).Value, new([]model.TimeSeries))
	v.Past = s.past(p, k)
	v.Pair = v.Past.Value.Choose(a, "to")
	v.Includes = s.includes.ask(s.loop, p, k.Name, now, func(context.Context) (*view.Includes, error) { return s.includesOf(k.Name), nil })
	if pair := v.Pair; pair.From != nil {
		from, to := pair.From.Number, pair.To.Number
		v.Diff = s.diffs.ask(s.loop, p, fmt.Sprint(k.Name, " ", from, " ", to), version{text: k.Artifact}, func(ctx context.Context) (*model.BuildDiff, error) {
			builds, err := query.BuildsOf(s.loop.Workspace(), k.Name)
			if err != nil {
				return nil, err
			}
			return builds.Diff(ctx, from, to)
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
	log, _ := s.loop.LiveLog(v.Name)
	k := ws.Kernel(v.Name)
	if !log.Live || k == nil {
		return false
	}
	// The first messages are the ones that matter.
	const maxParsed = 64 << 10
	v.Log.Value = view.NewLog(v.Name, log, maxLogLines)
	if v.Early == "" {
		v.Messages = ws.Results().Diagnostics(k, log.Text[:min(len(log.Text), maxParsed)])
	}
	return true
}

// past lists a kernel's builds. Another process may set a mark at any time, so it does that again now and then.
func (s *server) past(p *view.Page, k *model.Kernel) view.Answer[*view.Past] {
	const seconds = 5
	now := version{kernel: k, text: fmt.Sprint(s.edits.Load(), " ", p.Now.Unix()/seconds)}
	return s.pasts.ask(s.loop, p, k.Name, now, func(context.Context) (*view.Past, error) {
		builds, err := query.BuildsOf(s.loop.Workspace(), k.Name)
		if err != nil {
			return nil, err
		}
		past := &view.Past{}
		for _, build := range builds.All {
			b := &view.Build{Build: build.Shown(), Code: builds.Functions(&build)}
			for _, mark := range slices.Sorted(maps.Keys(builds.Marks)) {
				switch {
				case builds.Marks[mark] != b.Number:
				case mark == model.BaselineMark(k.Name):
					b.IsBaseline = true
				default:
					b.Marks = append(b.Marks, mark)
				}
			}
			past.Builds = append(past.Builds, b)
		}
		return past, nil
	})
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
