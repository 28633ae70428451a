package gpubin

import (
	"cmp"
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

// Compare gives a delta for each entry point of either binary, sorted like Binary.Functions, and one for each
// secondary function whose change no entry point shows. A function whose template arguments or parameters changed is
// one delta, with another symbol in Before. Either binary may be nil.
//
// That no delta has a change does not make the binaries the same: see Equal and Closed.
func Compare(before, after *Binary) []Delta {
	before, after = cmp.Or(before, &Binary{}), cmp.Or(after, &Binary{})
	deltas := compareLists(before.Functions, after.Functions)
	if !before.cubinsOnly() && !after.cubinsOnly() { // A preview gives only those, and says nothing of the PTX.
		shown := map[string]bool{}
		for _, d := range deltas {
			shown[d.Symbol] = shown[d.Symbol] || d.Change != Same
		}
		for _, d := range compareLists(before.Secondary, after.Secondary) {
			if d.Change != Same && !shown[d.Symbol] {
				deltas = append(deltas, d)
			}
		}
	}
	slices.SortFunc(deltas, func(a, b Delta) int { return compareFunctions(a.Function, b.Function) })
	return deltas
}

func (b *Binary) cubinsOnly() bool {
	return len(b.Secondary) == 0 && len(b.Functions) > 0 && strings.HasPrefix(b.Functions[0].Arch, "sm_")
}

func compareLists(before, after []Function) (deltas []Delta) {
	for _, p := range pairUp(slices.Clone(before), after, (*Function).key) {
		switch {
		case p.after == nil:
			deltas = append(deltas, Delta{*p.before, Removed, p.before})
		case p.before == nil:
			deltas = append(deltas, Delta{*p.after, Added, nil})
		case p.before.Hash == p.after.Hash && p.before.Symbol == p.after.Symbol:
			deltas = append(deltas, Delta{*p.after, Same, p.before})
		default:
			deltas = append(deltas, Delta{*p.after, Changed, p.before})
		}
	}
	return deltas
}
