package live

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxTimedBuilds bounds a capture's series. The captured build and the best are always kept.
const maxTimedBuilds = 64

// keepTiming adds a build to a capture's series. Its time is scaled by the baseline's, so that points from different days compare.
func (j *Judge) keepTiming(store *capture.Store, c *capture.Capture, l *link, current *build, timing model.Timing) {
	symbol, builds := gpubin.Symbol(c.Raw), store.Timings(c)
	own := l.running.Entries[symbol].Hash.Short()
	baseline := slices.IndexFunc(builds, func(b model.TimedBuild) bool { return b.Code == own })
	if baseline < 0 && timing.BeforeUS > 0 {
		baseline, builds = len(builds), append(builds, model.TimedBuild{Code: own, Time: c.Time, US: timing.BeforeUS, Outputs: model.Identical})
	}
	point := model.TimedBuild{
		Code: current.image.Entries[symbol].Hash.Short(), Time: time.Now(), Outputs: timing.Outputs, Timing: &timing,
	}
	if timing.BeforeUS > 0 {
		point.US = builds[baseline].US * timing.AfterUS / timing.BeforeUS
	}
	if point.Code != own && l.base != nil {
		for _, file := range source.Edited(l.base.Sources, current.Sources) {
			name := j.ws.Show(file)
			point.Diff += udiff.Unified("a/"+name, "b/"+name, string(l.base.Sources[file]), string(current.Sources[file]))
		}
		builds = append(slices.DeleteFunc(builds, func(b model.TimedBuild) bool { return b.Code == point.Code }), point)
	}
	if best := (model.TimeSeries{Builds: builds}).Best(); len(builds) > maxTimedBuilds {
		oldest := 0
		for oldest == best || builds[oldest].Code == own {
			oldest++
		}
		builds = slices.Delete(builds, oldest, oldest+1)
	}
	if err := store.SetTimings(c, builds); err != nil {
		slog.Debug("cannot store a timing", "error", err)
	}
}

// Series returns the times over the builds of each captured function of a kernel.
func Series(ws *workspace.Workspace, kernel, sourceName string) (all []model.TimeSeries) {
	for _, c := range Captures(ws) {
		if k := ws.Kernel(kernel); c.Kernel != sourceName && (k == nil || !IsKernel(ws, k, c.Kernel)) {
			continue
		}
		if store, err := capture.Open(ws.Store, ws.StateDir); err == nil && len(store.Timings(c)) > 0 {
			all = append(all, model.TimeSeries{Name: c.Name, Shape: c.Launch.Shape, Builds: store.Timings(c)})
		}
	}
	return all
}

// Times returns the last timings of a kernel's captured functions, for those that still have that code. The captured
// code itself, and code that was timed on an earlier capture, has only AfterUS, and no verdict.
func (j *Judge) Times(ctx context.Context, k *project.Kernel) (timings []model.Timing) {
	now := map[unitKey]*build{}
	for _, c := range Captures(j.ws) {
		store, err := j.store()
		if err != nil || !IsKernel(j.ws, k, c.Kernel) {
			continue
		}
		j.refresh()
		l, err := j.linkCapture(ctx, store, c)
		if err != nil || j.current(ctx, l, now).image == nil {
			continue
		}
		code := j.current(ctx, l, now).image.Entries[gpubin.Symbol(c.Raw)].Hash.Short()
		for _, b := range store.Timings(c) {
			if b.Time.Before(c.Time) { // It was compared with another build, on other inputs.
				b.Timing = nil
			}
			if b.Code == code && (b.Timing != nil || b.US > 0) {
				timing := *cmp.Or(b.Timing, &model.Timing{Name: c.Name, Kernel: c.Kernel, Shape: c.Launch.Shape, AfterUS: b.US})
				timing.Symbol = gpubin.Symbol(c.Raw)
				timings = append(timings, timing)
			}
		}
	}
	return timings
}
