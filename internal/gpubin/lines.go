package gpubin

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
)

// SourceLines maps source lines to instructions, sorted by file and line. Inlined code counts for each line of its
// chain. A binary built without line tables (-lineinfo, -gline-tables-only, -g) gives none.
func SourceLines(ctx context.Context, path string, opts ListingOptions) ([]model.LineCode, error) {
	var table []model.LineCode
	err := eachAssembly(ctx, path, opts, true, func(m *module, functions []assembly, _ []*node) {
		for _, f := range functions {
			table = append(table, f.byPlace(m.arch)...)
		}
	})
	slices.SortStableFunc(table, func(a, b model.LineCode) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Arch, b.Arch))
	})
	return table, err
}

// PlacedListings gives each function's instructions in order, with the source lines that a binary's line tables name.
// Lines may share the slice of their places.
func PlacedListings(ctx context.Context, path string, opts ListingOptions) (listings []model.CodeListing, err error) {
	err = eachAssembly(ctx, path, opts, true, func(m *module, functions []assembly, _ []*node) {
		for _, f := range functions {
			listings = append(listings, model.CodeListing{Name: Demangle(f.symbol), Symbol: f.symbol, Arch: m.arch, Lines: f.lines})
		}
	})
	return listings, err
}

func placeOf(file string, line int) model.SourcePlace {
	return model.SourcePlace{File: filepath.Clean(file), Line: line}
}

func (f assembly) byPlace(arch string) (table []model.LineCode) {
	name, rows := Demangle(f.symbol), map[model.SourcePlace]int{}
	for _, line := range f.lines {
		var counted []model.SourcePlace
		for _, place := range line.From {
			if place.Line == 0 || slices.Contains(counted, place) {
				continue
			}
			counted = append(counted, place)
			row, ok := rows[place]
			if !ok {
				row, rows[place] = len(table), len(table)
				table = append(table, model.LineCode{File: place.File, Line: place.Line, Function: name, Symbol: f.symbol, Arch: arch})
			}
			table[row].Instructions = append(table[row].Instructions, line.Text)
		}
	}
	return table
}
