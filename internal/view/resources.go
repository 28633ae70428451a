package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// Resource is something that a function takes. Its value is its heading.
type Resource string

// The resources.
const (
	RegisterCount Resource = "Registers"
	Spills        Resource = "Spills"
	Shared        Resource = "Shared"
	Stack         Resource = "Stack"
	Occupancy     Resource = "Occupancy"
	CodeSize      Resource = "Code"
)

// Resources lists them all.
func Resources() []Resource {
	return []Resource{RegisterCount, Spills, Shared, Stack, Occupancy, CodeSize}
}

// MainResources lists those that a summary has room for.
func MainResources() []Resource { return []Resource{RegisterCount, Spills, Occupancy, CodeSize} }

// Of returns how much of the resource a function takes: in percent for occupancy, and else in registers or bytes.
func (r Resource) Of(f *model.Function) int {
	switch r {
	case RegisterCount:
		return f.Registers
	case Spills:
		return f.Spills
	case Shared:
		return f.Shared
	case Stack:
		return f.Stack
	case Occupancy:
		return int(math.Round(100 * f.Occupancy))
	default:
		return f.Size
	}
}

func (r Resource) unit() string {
	switch r {
	case RegisterCount:
		return ""
	case Occupancy:
		return "%"
	default:
		return " B"
	}
}

// Trend is which way a resource moved.
type Trend string

// The trends.
const (
	Steady Trend = "steady"
	Better Trend = "better"
	Worse  Trend = "worse"
)

// Measure is how much of a resource a function takes. Before is "" unless that moved.
type Measure struct {
	Before, Now string
	Trend       Trend
}

// Measure compares a function with its earlier self.
func (r Resource) Measure(d model.Delta) Measure {
	now, before := r.Of(&d.Function), r.Of(cmp.Or(d.Before, &d.Function))
	m := Measure{Now: Number(now) + r.unit(), Trend: Steady}
	switch {
	case before == now && now == 0:
		m.Now = "–"
	case before == now:
	case r == CodeSize: // More code is often faster.
		m.Before = Number(before)
	case (now < before) != (r == Occupancy):
		m.Before, m.Trend = Number(before), Better
	default:
		m.Before, m.Trend = Number(before), Worse
	}
	return m
}

// The size of a plot.
const (
	PlotWidth  = 72
	PlotHeight = 24
)

// Plot is a resource of one function across builds. It has no points if there is only one build.
type Plot struct {
	Points string // as an SVG polyline takes them
	X, Y   int    // the last
	Label  string
}

// Plot follows a function through some builds, oldest first.
func (r Resource) Plot(f model.Function, builds []*gpubin.Binary) (plot Plot) {
	var values []int
	for _, b := range builds {
		if i := slices.IndexFunc(b.Functions, func(g model.Function) bool { return g.Symbol == f.Symbol && g.Arch == f.Arch }); i >= 0 {
			values = append(values, r.Of(&b.Functions[i]))
		}
	}
	if len(values) < 2 {
		return plot
	}
	const margin = 3
	// Room above and below keeps a change by one from looking like a cliff.
	room := 1 + slices.Max(values)/16
	low, high := slices.Min(values)-room, slices.Max(values)+room
	var points, labels []string
	for i, n := range values {
		plot.X, plot.Y = margin+i*(PlotWidth-2*margin)/(len(values)-1), margin+(high-n)*(PlotHeight-2*margin)/(high-low)
		points, labels = append(points, fmt.Sprint(plot.X, ",", plot.Y)), append(labels, Number(n))
	}
	plot.Points, plot.Label = strings.Join(points, " "), string(r)+" by build: "+strings.Join(labels, " → ")
	return plot
}
