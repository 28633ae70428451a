// Package lists has the few operations on slices that package slices lacks.
package lists

import (
	"cmp"
	"slices"
)

// Keep returns the wanted items, in order, and leaves all as it is.
func Keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

// Without returns the other items, in order, and leaves all as it is.
func Without[T any](all []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), unwanted)
}

// First returns the first n items, or all if there are fewer. It does not copy them.
func First[T any](all []T, n int) []T { return all[:min(len(all), n)] }

// Map returns what a function gives for each item. It is nil if there is none.
func Map[T, U any](all []T, convert func(T) U) (converted []U) {
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
}

// Distinct returns the items in order, each once, and leaves all as it is.
func Distinct[T cmp.Ordered](all []T) []T {
	sorted := slices.Clone(all)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// AppendNew appends those items that all lacks.
func AppendNew[T comparable](all []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// CommonPrefix returns the length of the start that two texts share. It compares whole blocks first, as they may be megabytes long.
func CommonPrefix[T string | []byte](a, b T) int {
	const block = 4096
	n, end := 0, min(len(a), len(b))
	for n+block <= end && string(a[n:n+block]) == string(b[n:n+block]) {
		n += block
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}
