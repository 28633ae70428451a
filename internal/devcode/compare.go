package devcode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Change says how a function differs from an earlier build.
type Change string

// The changes.
const (
	Same    Change = "same"
	Changed Change = "changed"
	Added   Change = "added"
	Removed Change = "removed"
)

// Delta is a function as it is now (as it was, if Removed) with its change.
type Delta struct {
	Function
	Change Change    `json:"change"`
	Before *Function `json:"before,omitempty"` // nil if Added
}

// functionKey identifies a function across builds.
type functionKey struct{ symbol, arch string }

func (f *Function) key() functionKey { return functionKey{f.Symbol, f.Arch} }

func compareFunctions(a, b Function) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arch, b.Arch), cmp.Compare(a.Symbol, b.Symbol))
}

// Compare gives a delta for each function of either binary, sorted like Binary.Functions. Either may be nil.
func Compare(before, after *Binary) []Delta {
	old := map[functionKey]Function{}
	if before != nil {
		for _, f := range before.Functions {
			old[f.key()] = f
		}
	}
	var deltas []Delta
	if after != nil {
		for _, f := range after.Functions {
			delta := Delta{Function: f, Change: Added}
			if was, ok := old[f.key()]; ok {
				delta.Change, delta.Before = Changed, &was
				if was.Hash == f.Hash {
					delta.Change = Same
				}
				delete(old, f.key())
			}
			deltas = append(deltas, delta)
		}
	}
	for _, was := range old {
		deltas = append(deltas, Delta{Function: was, Change: Removed, Before: &was})
	}
	slices.SortFunc(deltas, func(a, b Delta) int { return compareFunctions(a.Function, b.Function) })
	return deltas
}

// maxHighlights keeps a summary to one terminal line.
const maxHighlights = 2

// Summarize words deltas in one short line: "2 functions changed, softmax 32 → 40 registers".
// A function built for several targets counts once.
func Summarize(deltas []Delta) string {
	var parts []string
	for _, change := range []Change{Changed, Added, Removed} {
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

// highlights names the largest moves in resources, spills first because they cost the most.
func highlights(deltas []Delta) []string {
	resources := []struct {
		unit string
		of   func(*Function) int
	}{
		{"bytes spilled", func(f *Function) int { return f.Spills }},
		{"registers", func(f *Function) int { return f.Registers }},
		{"bytes shared", func(f *Function) int { return f.Shared }},
		{"bytes of stack", func(f *Function) int { return f.Stack }},
	}
	var lines []string
	for _, r := range resources {
		move := func(d Delta) int { n := r.of(&d.Function) - r.of(d.Before); return max(n, -n) }
		moved := slices.DeleteFunc(slices.Clone(deltas), func(d Delta) bool {
			return d.Change != Changed || d.Before == nil || move(d) == 0
		})
		slices.SortStableFunc(moved, func(a, b Delta) int { return cmp.Compare(move(b), move(a)) })
		for _, d := range moved {
			line := fmt.Sprintf("%s %d → %d %s", d.ShortName(), r.of(d.Before), r.of(&d.Function), r.unit)
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
			if len(lines) == maxHighlights {
				return lines
			}
		}
	}
	return lines
}
