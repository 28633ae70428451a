package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

// printStats gives a table for each function that differs, or for all.
func (a *app) printStats(stats []model.FunctionStat, all bool) {
	same := 0
	for _, stat := range stats {
		if stat.Change == model.Same && !all {
			same++
			continue
		}
		a.printf("\n%s\n", a.paint(bold, printable(fmt.Sprintf("%s %s %s", stat.Label, stat.Arch, stat.Change))))
		a.printLine(dim, fmt.Sprintf("  %-22s %7s %7s", "", "before", "after"))
		for _, row := range statRows(stat) {
			a.printStatRow(stat, row)
		}
	}
	if same > 0 {
		a.printf("\n%s stayed the same; --function shows one\n", model.Plural(same, "other function"))
	}
}

// statRow is one figure. It is not known where the format does not record it, or there is no listing.
type statRow struct {
	name string
	of   func(*model.Figures) (n int, known bool)
}

const spillsRow = "spills (bytes)"

func statRows(stat model.FunctionStat) []statRow {
	var rows []statRow
	if latest := cmp.Or(stat.After, stat.Before); latest.Size > 0 && latest.Registers+latest.ScalarRegisters > 0 {
		row := func(name string, r view.Resource) statRow {
			return statRow{name, func(f *model.Figures) (int, bool) { return r.Of(&f.Function), r != view.Occupancy || f.Occupancy > 0 }}
		}
		rows = []statRow{
			row("registers", view.RegisterCount), row(spillsRow, view.Spills), row("shared (bytes)", view.Shared),
			row("stack (bytes)", view.Stack), row("occupancy (%)", view.Occupancy),
		}
		if latest.ScalarRegisters > 0 {
			rows = slices.Insert(rows, 1, statRow{"scalar registers", func(f *model.Figures) (int, bool) { return f.ScalarRegisters, true }})
		}
	}
	kinds := model.Mix{}
	for _, f := range []*model.Figures{stat.Before, stat.After} {
		if f != nil {
			maps.Copy(kinds, f.Mix)
		}
	}
	delete(kinds, gpubin.AllInstructions)
	byWidth := func(x, y string) int { // Narrow accesses come first.
		return cmp.Or(cmp.Compare(strings.TrimRight(x, "0123456789"), strings.TrimRight(y, "0123456789")), len(x)-len(y), cmp.Compare(x, y))
	}
	for _, kind := range append([]string{gpubin.AllInstructions}, slices.SortedFunc(maps.Keys(kinds), byWidth)...) {
		rows = append(rows, statRow{kind, func(f *model.Figures) (int, bool) { return f.Mix[kind], f.Mix != nil }})
	}
	return rows
}

func (a *app) printStatRow(stat model.FunctionStat, row statRow) {
	texts := [2]string{"-", "-"}
	var values [2]int
	for i, f := range []*model.Figures{stat.Before, stat.After} {
		if f != nil {
			if n, known := row.of(f); known {
				texts[i], values[i] = strconv.Itoa(n), n
			}
		}
	}
	line := fmt.Sprintf("  %-22s %7s %7s", row.name, texts[0], texts[1])
	if values[0] != values[1] && !slices.Contains(texts[:], "-") {
		line += fmt.Sprintf("  %+d", values[1]-values[0])
	}
	if row.name == spillsRow && values[1] > values[0] {
		line = a.paint(red, line)
	}
	a.printf("%s\n", line)
}
