package gpubin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxHighlights keeps a summary to one terminal line.
const maxHighlights = 2

// Summarize words deltas in one short line: "2 functions changed, softmax 32 → 40 registers".
// A function built for several targets counts once. New spills are always in it.
func Summarize(deltas []model.Delta) string {
	var parts []string
	for _, change := range []model.Change{model.Changed, model.Added, model.Removed} {
		symbols := map[string]bool{}
		for _, d := range deltas {
			if d.Change == change {
				symbols[d.Symbol] = true
			}
		}
		switch n := len(symbols); {
		case n == 0:
		case len(parts) > 0:
			parts = append(parts, fmt.Sprintf("%d %s", n, change))
		case n == 1:
			parts = append(parts, fmt.Sprintf("1 function %s", change))
		default:
			parts = append(parts, fmt.Sprintf("%d functions %s", n, change))
		}
	}
	if len(parts) == 0 {
		return "no function changed"
	}
	return strings.Join(append(parts, highlights(deltas)...), ", ")
}

type resource struct {
	unit string
	of   func(*model.Function) int
}

// resources are in the order of what they cost.
var resources = []resource{
	{"bytes spilled", func(f *model.Function) int { return f.Spills }},
	{"registers", func(f *model.Function) int { return f.Registers }},
	{"bytes shared", func(f *model.Function) int { return f.Shared }},
	{"bytes of stack", func(f *model.Function) int { return f.Stack }},
}

// growth counts an added function from zero.
func (r resource) growth(d model.Delta) int {
	return r.of(&d.Function) - r.of(cmp.Or(d.Before, &model.Function{}))
}

func (r resource) move(d model.Delta) string {
	return fmt.Sprintf("%d → %d %s", r.of(&d.Function)-r.growth(d), r.of(&d.Function), r.unit)
}

// SpillsMore reports whether a function spills more than before, or is new and spills.
func SpillsMore(d model.Delta) bool { return resources[0].growth(d) > 0 }

// Moves words each resource that changed, such as "32 → 40 registers". Of a new function it gives only spills.
func Moves(d model.Delta) (moves []string) {
	for i, r := range resources {
		if r.growth(d) != 0 && (i == 0 || d.Change == model.Changed) {
			moves = append(moves, r.move(d))
		}
	}
	return moves
}

// NewSpills names the functions that spill more than before, the worst first, and counts those that do not fit a line.
func NewSpills(deltas []model.Delta) []string {
	spills, names := resources[0], currentNames(deltas)
	worse := lists.Keep(deltas, SpillsMore)
	slices.SortStableFunc(worse, func(a, b model.Delta) int { return spills.growth(b) - spills.growth(a) })
	var lines []string
	seen := map[string]bool{}
	for _, d := range worse {
		if !seen[d.Symbol] && len(lines) < maxHighlights {
			lines = append(lines, names.Brief(d.Name)+" "+spills.move(d))
		}
		seen[d.Symbol] = true
	}
	if more := len(seen) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("new spills in %d more", more))
	}
	return lines
}

func currentNames(deltas []model.Delta) Labeler {
	names := Labeler{}
	for _, d := range deltas {
		names.Add(d.Name)
	}
	return names
}

// highlights names the new spills, and then the largest moves in resources.
func highlights(deltas []model.Delta) []string {
	lines, names := NewSpills(deltas), currentNames(deltas)
	for i, r := range resources {
		size := func(d model.Delta) int { return max(r.growth(d), -r.growth(d)) }
		moved := lists.Without(deltas, func(d model.Delta) bool {
			return d.Change != model.Changed || size(d) == 0 || i == 0 && SpillsMore(d)
		})

		slices.SortStableFunc(moved, func(a, b model.Delta) int { return size(b) - size(a) })
		for _, d := range moved {
			if len(lines) >= maxHighlights {
				return lines
			}
			if line := names.Brief(d.Name) + " " + r.move(d); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
