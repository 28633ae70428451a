package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs is a list of patterns. One that starts with ! takes back what earlier ones matched.
type Globs []string

// Match reports whether the list selects a path, given from the root with slashes. A pattern that matches a folder matches all that is in it.
func (g Globs) Match(name string) bool {
	for _, entry := range slices.Backward(g) {
		glob, negated := strings.CutPrefix(entry, "!")
		glob = path.Clean(glob)
		for at := name; at != "." && at != "/"; at = path.Dir(at) {
			if doublestar.MatchUnvalidated(glob, at) {
				return !negated
			}
		}
	}
	return false
}

// Positive returns the patterns that add files, cleaned.
func (g Globs) Positive() (globs []string) {
	for _, glob := range g {
		if !strings.HasPrefix(glob, "!") {
			globs = append(globs, path.Clean(glob))
		}
	}
	return globs
}
