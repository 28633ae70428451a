package gpubin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/kdev-tools/kdev/internal/model"
)

// Diff compares listings, and gives those that differ, in the order of Disassemble. It pairs them as Compare does.
func Diff(before, after []Listing) []model.FunctionDiff {
	pairs := pairUp(before, after, func(l *Listing) functionKey { return functionKey{l.Symbol, l.Arch} })
	slices.SortFunc(pairs, func(a, b pair[Listing]) int {
		return compareListings(*cmp.Or(a.after, a.before), *cmp.Or(b.after, b.before))
	})
	names := Labeler{}
	for _, l := range slices.Concat(before, after) {
		names.Add(l.Name)
	}
	var diffs []model.FunctionDiff
	for _, p := range pairs {
		l := cmp.Or(p.after, p.before)
		d := model.FunctionDiff{Name: l.Name, Symbol: l.Symbol, Arch: l.Arch, Data: l.Data, Change: model.Changed}
		switch {
		case p.before == nil:
			d.Change = model.Added
		case p.after == nil:
			d.Change = model.Removed
		case p.before.Symbol != l.Symbol:
			d.Was = p.before.Name
		case slices.Equal(p.before.Lines, l.Lines):
			continue
		}
		d.Label = names.Pair(d.Was, d.Name)
		fillRows(&d, cmp.Or(p.before, &Listing{}).Lines, cmp.Or(p.after, &Listing{}).Lines, names)
		diffs = append(diffs, d)
	}
	return diffs
}

func fillRows(d *model.FunctionDiff, before, after []string, names Labeler) {
	var a alignment
	if !d.Data {
		a = align(before, after)
	}
	if len(a.hunks) == 0 { // Order and names are all that there is to show.
		a = alignment{hunks: diffTexts(before, after)}
	}
	shown := slices.Clone(before)
	for i, line := range a.order {
		shown[i] = before[line]
	}
	hunks, rows := a.hunks, alignRows(shown, after, a.hunks)
	for i, row := range rows {
		if row.BeforeLine > 0 && a.order != nil {
			rows[i].BeforeLine = a.order[row.BeforeLine-1] + 1
		}
	}
	d.Moved = a.moved
	var base []string // The context of the unified text has today's names.
	for _, row := range rows {
		if row.Change == model.Same {
			base = append(base, row.After)
			if row.Before != row.After {
				d.Renamed++
			}
		} else if row.Change != model.Added {
			base = append(base, row.Before)
		}
	}
	starts := make([]int, len(base)+1) // of each line, in bytes
	for i, line := range base {
		starts[i+1] = starts[i] + len(line) + 1
	}
	edits := make([]udiff.Edit, len(hunks))
	for i, h := range hunks {
		edits[i] = udiff.Edit{Start: starts[h.Start], End: starts[h.End], New: joinLines(after[h.ReplStart:h.ReplEnd])}
		d.Removed, d.Added = d.Removed+h.End-h.Start, d.Added+h.ReplEnd-h.ReplStart
	}
	title := func(name string) string { return names.Label(name) + " [" + d.Arch + "]" }
	// It fails only for edits that overlap or are out of range.
	d.Unified, _ = udiff.ToUnified("before "+title(cmp.Or(d.Was, d.Name)), "after "+title(d.Name), joinLines(base), edits, udiff.DefaultContextLines)
	d.Rows, d.AllRows = withContextOnly(rows), rows
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func alignRows(before, after []string, hunks []lcs.Diff) (rows []model.DiffRow) {
	b, a := 0, 0
	add := func(change model.Change) {
		row := model.DiffRow{Change: change}
		if change != model.Added {
			row.Before, row.BeforeLine, b = before[b], b+1, b+1
		}
		if change != model.Removed {
			row.After, row.AfterLine, a = after[a], a+1, a+1
		}
		rows = append(rows, row)
	}
	for _, h := range hunks {
		for b < h.Start {
			add(model.Same)
		}
		for b < h.End && a < h.ReplEnd {
			add(model.Changed)
		}
		for b < h.End {
			add(model.Removed)
		}
		for a < h.ReplEnd {
			add(model.Added)
		}
	}
	for b < len(before) {
		add(model.Same)
	}
	return rows
}

func withContextOnly(rows []model.DiffRow) (kept []model.DiffRow) {
	const context = udiff.DefaultContextLines
	skipped := 0
	for i, row := range rows {
		near := rows[max(0, i-context):min(len(rows), i+context+1)]
		if !slices.ContainsFunc(near, func(r model.DiffRow) bool { return r.Change != model.Same }) {
			skipped++
			continue
		}
		row.Skipped, skipped = skipped, 0
		kept = append(kept, row)
	}
	return kept
}
