package devcode

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"
)

// FunctionDiff is how one listing differs between two builds.
type FunctionDiff struct {
	Name    string    `json:"name"`
	Symbol  string    `json:"symbol"`
	Arch    string    `json:"arch"`
	Data    bool      `json:"data,omitempty"` // it is a variable
	Change  Change    `json:"change"`
	Added   int       `json:"added"` // lines
	Removed int       `json:"removed"`
	Unified string    `json:"unified"`
	Rows    []DiffRow `json:"rows"` // the changed lines and their context
}

// DiffRow is one row of a side-by-side view. A line number is 0 on a side that has no line.
type DiffRow struct {
	Change     Change `json:"change"`
	Before     string `json:"before"`
	After      string `json:"after"`
	BeforeLine int    `json:"before_line"`
	AfterLine  int    `json:"after_line"`
	Skipped    int    `json:"skipped,omitempty"` // how many equal rows are left out before this one
}

// Diff compares listings, and gives those that differ, in the order of Disassemble.
func Diff(before, after []Listing) []FunctionDiff {
	type pair struct{ before, after *Listing }
	pairs := map[functionKey]pair{}
	for i, l := range before {
		pairs[functionKey{l.Symbol, l.Arch}] = pair{before: &before[i]}
	}
	for i, l := range after {
		key := functionKey{l.Symbol, l.Arch}
		pairs[key] = pair{pairs[key].before, &after[i]}
	}
	all := slices.Concat(after, before)
	slices.SortStableFunc(all, compareListings)
	var diffs []FunctionDiff
	for _, l := range slices.CompactFunc(all, func(a, b Listing) bool { return compareListings(a, b) == 0 }) {
		switch p := pairs[functionKey{l.Symbol, l.Arch}]; {
		case p.before == nil:
			diffs = append(diffs, diffLines(l, Added, nil, p.after.Lines))
		case p.after == nil:
			diffs = append(diffs, diffLines(l, Removed, p.before.Lines, nil))
		case !slices.Equal(p.before.Lines, p.after.Lines):
			diffs = append(diffs, diffLines(l, Changed, p.before.Lines, p.after.Lines))
		}
	}
	return diffs
}

func diffLines(l Listing, change Change, before, after []string) FunctionDiff {
	d := FunctionDiff{Name: l.Name, Symbol: l.Symbol, Arch: l.Arch, Data: l.Data, Change: change}
	starts := make([]int, len(before)+1) // of each line, in bytes
	for i, line := range before {
		starts[i+1] = starts[i] + len(line) + 1
	}
	hunks := lcs.DiffLines(before, after)
	edits := make([]udiff.Edit, len(hunks))
	for i, h := range hunks {
		edits[i] = udiff.Edit{Start: starts[h.Start], End: starts[h.End], New: joinLines(after[h.ReplStart:h.ReplEnd])}
		d.Removed, d.Added = d.Removed+h.End-h.Start, d.Added+h.ReplEnd-h.ReplStart
	}
	label := l.Name + " [" + l.Arch + "]"
	// It fails only for edits that overlap or are out of range.
	d.Unified, _ = udiff.ToUnified("before "+label, "after "+label, joinLines(before), edits, udiff.DefaultContextLines)
	d.Rows = withContextOnly(alignRows(before, after, hunks))
	return d
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func alignRows(before, after []string, hunks []lcs.Diff) (rows []DiffRow) {
	b, a := 0, 0
	add := func(change Change) {
		row := DiffRow{Change: change}
		if change != Added {
			row.Before, row.BeforeLine, b = before[b], b+1, b+1
		}
		if change != Removed {
			row.After, row.AfterLine, a = after[a], a+1, a+1
		}
		rows = append(rows, row)
	}
	for _, h := range hunks {
		for b < h.Start {
			add(Same)
		}
		for b < h.End && a < h.ReplEnd {
			add(Changed)
		}
		for b < h.End {
			add(Removed)
		}
		for a < h.ReplEnd {
			add(Added)
		}
	}
	for b < len(before) {
		add(Same)
	}
	return rows
}

func withContextOnly(rows []DiffRow) (kept []DiffRow) {
	const context = udiff.DefaultContextLines
	skipped := 0
	for i, row := range rows {
		near := rows[max(0, i-context):min(len(rows), i+context+1)]
		if !slices.ContainsFunc(near, func(r DiffRow) bool { return r.Change != Same }) {
			skipped++
			continue
		}
		row.Skipped, skipped = skipped, 0
		kept = append(kept, row)
	}
	return kept
}
