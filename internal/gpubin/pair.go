package gpubin

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// pair is one function in two builds. It is nil on the side that lacks it.
type pair[T any] struct{ before, after *T }

// pairUp matches functions by symbol and target. Of the rest, it matches those of one name whose template arguments
// or parameters differ least, since an edit to these gives a function another symbol.
func pairUp[T any](before, after []T, key func(*T) functionKey) (pairs []pair[T]) {
	old := map[functionKey]*T{}
	for i := range before {
		old[key(&before[i])] = &before[i]
	}
	var added []*T
	for i := range after {
		if is := &after[i]; old[key(is)] != nil {
			pairs = append(pairs, pair[T]{old[key(is)], is})
			delete(old, key(is))
		} else {
			added = append(added, is)
		}
	}
	if len(old) == 0 { // Nothing is left to pair with, and demangling is slow.
		for _, is := range added {
			pairs = append(pairs, pair[T]{after: is})
		}
		return pairs
	}
	families := map[functionKey][2][]instance[T]{}
	join := func(side int, item *T) {
		k := key(item)
		name := functionKey{Demangle(k.symbol, demangle.NoParams, demangle.NoTemplateParams), k.arch}
		family := families[name]
		family[side] = append(family[side], instance[T]{item, strings.FieldsFunc(Demangle(k.symbol), isPunctuation)})
		families[name] = family
	}
	for i := range before {
		if old[key(&before[i])] == &before[i] {
			join(0, &before[i])
		}
	}
	for _, is := range added {
		join(1, is)
	}
	for _, family := range families {
		pairs = append(pairs, pairInstances(family[0], family[1])...)
	}
	return pairs
}

// instance is a function with the words of its full name.
type instance[T any] struct {
	item  *T
	words []string
}

func isPunctuation(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}

// maxCandidates bounds the search among the instances of one template. Beyond it, they are paired in order.
const maxCandidates = 1 << 18

// pairInstances pairs the nearest first. Ties go by order, in which 8 comes before 16.
func pairInstances[T any](before, after []instance[T]) (pairs []pair[T]) {
	for _, side := range [][]instance[T]{before, after} {
		slices.SortStableFunc(side, func(a, b instance[T]) int {
			return slices.CompareFunc(a.words, b.words, func(x, y string) int { return cmp.Or(len(x)-len(y), cmp.Compare(x, y)) })
		})
	}
	type candidate struct{ before, after, distance int }
	var candidates []candidate
	for i := range before {
		from, to := 0, len(after)
		if len(before)*len(after) > maxCandidates {
			from, to = i, min(i+1, len(after))
		}
		for j := from; j < to; j++ {
			candidates = append(candidates, candidate{i, j, distance(before[i].words, after[j].words)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.distance - b.distance })
	for _, c := range candidates {
		if was, is := &before[c.before], &after[c.after]; was.item != nil && is.item != nil {
			pairs, was.item, is.item = append(pairs, pair[T]{was.item, is.item}), nil, nil
		}
	}
	for _, was := range before {
		if was.item != nil {
			pairs = append(pairs, pair[T]{before: was.item})
		}
	}
	for _, is := range after {
		if is.item != nil {
			pairs = append(pairs, pair[T]{after: is.item})
		}
	}
	return pairs
}

// distance counts the places at which two lists of words differ.
func distance(a, b []string) int {
	n := max(len(a), len(b))
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			n--
		}
	}
	return n
}
