package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs is a list of patterns. One that starts with ! takes back what earlier ones matched.
type Globs []string

// Match reports whether the list selects a path, given from the root with slashes.
func (g Globs) Match(name string) bool {
	return g.decide(func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// MatchUnder is Match, where a pattern that matches a folder also matches all that is in it.
func (g Globs) MatchUnder(name string) bool {
	return g.decide(func(glob string) bool {
		for at := name; at != "." && at != "/"; at = path.Dir(at) {
			if doublestar.MatchUnvalidated(glob, at) {
				return true
			}
		}
		return false
	})
}

func (g Globs) decide(matches func(glob string) bool) bool {
	for _, entry := range slices.Backward(g) {
		if glob, negated := strings.CutPrefix(entry, "!"); matches(path.Clean(glob)) {
			return !negated
		}
	}
	return false
}
