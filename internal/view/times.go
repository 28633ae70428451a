package view

import (
	"fmt"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// The size of a plot of times, in its own units.
const (
	TimesBox                             = "0 0 640 150"
	timesWidth, timesHeight, timesMargin = 640, 140, 22
	// MaxLabelled is how many points have room for their times.
	MaxLabelled = 12
)

// TimePlot is a function's time over its builds.
type TimePlot struct {
	Title  string
	Line   string // the points of a polyline
	Points []TimePoint
	Best   string // in words
	// Chosen is the point whose diff is shown, or nil.
	Chosen *TimePoint
}

// TimePoint is one build.
type TimePoint struct {
	X, Y         int
	Label, Time  string
	Address      Address
	Best, Chosen bool
	Wrong        bool // its outputs differ
	Diff         string
}

// TimePlots lays out the kernel's series. The axis starts at zero, so that small changes look small.
func (v *Kernel) TimePlots(p *Page) (plots []TimePlot) {
	for _, series := range v.Times {
		series.Builds = lists.Keep(series.Builds, func(b model.TimedBuild) bool { return b.US != 0 })
		plot, slowest := TimePlot{Title: series.Name + ", " + series.Shape.String()}, 0.0
		for _, b := range series.Builds {
			slowest = max(slowest, b.US)
		}
		var line []string
		for i, b := range series.Builds {
			point := TimePoint{
				X: timesMargin + (2*i+1)*(timesWidth-2*timesMargin)/(2*len(series.Builds)), Y: timesHeight - int(b.US/slowest*(timesHeight-timesMargin)),
				Time: model.Microseconds(b.US), Address: v.Address.With("timed", b.Code), Diff: b.Diff,
				Best: i == series.Best(), Chosen: v.Address.Query.Get("timed") == b.Code, Wrong: b.Outputs == model.Different,
			}
			point.Label = fmt.Sprintf("%s µs, outputs %s, %s", point.Time, b.Outputs, p.Ago(b.Time))
			if b.Timing == nil {
				point.Label = point.Time + " µs, the captured build"
			}
			if point.Best {
				plot.Best = "best: " + point.Label
			}
			if point.Chosen {
				plot.Chosen = &point
			}
			plot.Points, line = append(plot.Points, point), append(line, fmt.Sprintf("%d,%d", point.X, point.Y))
		}
		plot.Line = strings.Join(line, " ")
		if len(line) > 0 {
			plots = append(plots, plot)
		}
	}
	return plots
}
