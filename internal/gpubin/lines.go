package gpubin

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
)

type sourcePlace struct {
	file string
	line int
}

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
func PlacedListings(ctx context.Context, path string, opts ListingOptions) (listings []model.CodeListing, err error) {
	err = eachAssembly(ctx, path, opts, true, func(m *module, functions []assembly, _ []*node) {
		for _, f := range functions {
			listing := model.CodeListing{Name: demangled(f.symbol), Symbol: f.symbol, Arch: m.arch}
			for _, line := range f.lines {
				placed := model.CodeLine{Text: line.text}
				for _, place := range line.places {
					placed.From = append(placed.From, model.SourcePlace{File: filepath.Clean(place.file), Line: place.line})
				}
				listing.Lines = append(listing.Lines, placed)
			}
			listings = append(listings, listing)
		}
	})
	return listings, err
}

func (f assembly) byPlace(arch string) (table []model.LineCode) {
	name, rows := demangled(f.symbol), map[sourcePlace]int{}
	for _, line := range f.lines {
		var counted []sourcePlace
		for _, place := range line.places {
			place.file = filepath.Clean(place.file)
			if place.line == 0 || slices.Contains(counted, place) {
				continue
			}
			counted = append(counted, place)
			row, ok := rows[place]
			if !ok {
				row, rows[place] = len(table), len(table)
				table = append(table, model.LineCode{File: place.file, Line: place.line, Function: name, Symbol: f.symbol, Arch: arch})
			}
			table[row].Instructions = append(table[row].Instructions, line.text)
		}
	}
	return table
}
