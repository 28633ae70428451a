package why

import (
	"cmp"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// statsOf covers the functions that have some text in their name.
func statsOf(deltas []model.Delta, listings [2][]gpubin.Listing, only string) []model.FunctionStat {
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
	figures := func(side int, f model.Function) *model.Figures {
		if l, found := listed[place{side, f.Symbol, f.Arch}]; found {
			return &model.Figures{Function: f, Mix: gpubin.MixOf(l)}
		}
		return &model.Figures{Function: f}
	}
	stats, names := []model.FunctionStat{}, gpubin.NewLabeler(deltas)
	for _, d := range deltas {
		was := cmp.Or(d.Before, &d.Function)
		if !named(only, d.Name, d.Symbol, was.Name) {
			continue
		}
		stat := model.FunctionStat{Name: d.Name, Label: names.Pair(was.Name, d.Name), Arch: d.Arch, Change: d.Change}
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
