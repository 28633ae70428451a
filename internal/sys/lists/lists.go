// Package lists has the few operations on slices that package slices lacks.
package lists

import "slices"

// Keep returns the wanted items, in order, and leaves all as it is.
func Keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}

// Map returns what a function gives for each item. It is nil if there is none.
func Map[T, U any](all []T, convert func(T) U) (converted []U) {
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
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
