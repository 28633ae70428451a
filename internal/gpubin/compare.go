package gpubin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// functionKey identifies a function across builds.
type functionKey struct{ symbol, arch string }

func keyOf(f *model.Function) functionKey { return functionKey{f.Symbol, f.Arch} }

func compareFunctions(a, b model.Function) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Arch, b.Arch), cmp.Compare(a.Symbol, b.Symbol))
}

// Compare gives a delta for each entry point of either binary, sorted like Binary.Functions, and one for each
// secondary function whose change no entry point shows. A function whose template arguments or parameters changed is
// one delta, with another symbol in Before. Either binary may be nil.
//
// That no delta has a change does not make the binaries the same: see Equal and Closed.
func Compare(before, after *Binary) []model.Delta {
	before, after = cmp.Or(before, &Binary{}), cmp.Or(after, &Binary{})
	deltas := compareLists(before.Functions, after.Functions)
	if !before.cubinsOnly() && !after.cubinsOnly() { // A preview gives only those, and says nothing of the PTX.
		shown := map[string]bool{}
		for _, d := range deltas {
			shown[d.Symbol] = shown[d.Symbol] || d.Change != model.Same
		}
		for _, d := range compareLists(before.Secondary, after.Secondary) {
			if d.Change != model.Same && !shown[d.Symbol] {
				deltas = append(deltas, d)
			}
		}
	}
	slices.SortFunc(deltas, func(a, b model.Delta) int { return compareFunctions(a.Function, b.Function) })
	return deltas
}

func (b *Binary) cubinsOnly() bool {
	return len(b.Secondary) == 0 && len(b.Functions) > 0 && strings.HasPrefix(b.Functions[0].Arch, "sm_")
}

func compareLists(before, after []model.Function) (deltas []model.Delta) {
	for _, p := range pairUp(slices.Clone(before), after, keyOf) {
		switch {
		case p.after == nil:
			deltas = append(deltas, model.Delta{Function: *p.before, Change: model.Removed, Before: p.before})
		case p.before == nil:
			deltas = append(deltas, model.Delta{Function: *p.after, Change: model.Added})
		case p.before.Hash == p.after.Hash && p.before.Symbol == p.after.Symbol:
			deltas = append(deltas, model.Delta{Function: *p.after, Change: model.Same, Before: p.before})
		default:
			deltas = append(deltas, model.Delta{Function: *p.after, Change: model.Changed, Before: p.before})
		}
	}
	return deltas
}
