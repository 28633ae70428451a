package why

import (
	"cmp"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// FunctionStat is an entry point's resources and instruction mix in two builds.
type FunctionStat struct {
	Name   string       `json:"name"`
	Label  string       `json:"label"` // the name, shortened if it is long
	Arch   string       `json:"arch"`
	Change model.Change `json:"change"`
	Before *Figures     `json:"before"` // nil if it was added
	After  *Figures     `json:"after"`  // nil if it was removed
}

// Figures describe one build of a function. Mix is nil if there is no listing.
type Figures struct {
	model.Function
	Mix gpubin.Mix `json:"mix"`
}

// statsOf covers the functions that have some text in their name.
func statsOf(deltas []model.Delta, listings [2][]gpubin.Listing, only string) []FunctionStat {
	type place struct {
		side         int
		symbol, arch string
	}
	listed := map[place]gpubin.Listing{}
	for side := range listings {
		for _, l := range listings[side] {
			listed[place{side, l.Symbol, l.Arch}] = l
		}
	}
	figures := func(side int, f model.Function) *Figures {
		if l, found := listed[place{side, f.Symbol, f.Arch}]; found {
			return &Figures{f, gpubin.MixOf(l)}
		}
		return &Figures{Function: f}
	}
	stats, names := []FunctionStat{}, gpubin.NewLabeler(deltas)
	for _, d := range deltas {
		was := cmp.Or(d.Before, &d.Function)
		if !named(only, d.Name, d.Symbol, was.Name) {
			continue
		}
		stat := FunctionStat{Name: d.Name, Label: names.Pair(was.Name, d.Name), Arch: d.Arch, Change: d.Change}
		if d.Before != nil {
			stat.Before = figures(0, *d.Before)
		}
		if d.Change != model.Removed {
			stat.After = figures(1, d.Function)
		}
		stats = append(stats, stat)
	}
	return stats
}

// named reports whether one of a function's names holds some text, however that is spaced.
func named(text string, names ...string) bool {
	return strings.Contains(strings.ReplaceAll(strings.Join(names, "\n"), " ", ""), strings.ReplaceAll(text, " ", ""))
}
