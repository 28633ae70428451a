package bundle

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// substitution replaces names in one pass, so a value is never searched for names.
type substitution struct {
	values map[string]string
	names  []string // the longest first
}

func newSubstitution(values map[string]string) substitution {
	return substitution{values, slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) })}
}

func (s substitution) apply(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		if i := slices.IndexFunc(s.names, func(name string) bool { return standsAt(text, at, name) }); i >= 0 {
			out.WriteString(s.values[s.names[i]])
			at += len(s.names[i])
		} else {
			out.WriteByte(text[at])
			at++
		}
	}
	return out.String()
}

// standsAt reports whether name is to be replaced at an offset. It is as a whole word, and as the
// capitals in a name such as add_TYPE, but not within DTYPE or a macro such as TYPE_COUNT.
func standsAt(text string, at int, name string) bool {
	if !strings.HasPrefix(text[at:], name) {
		return false
	}
	end := at + len(name)
	from, to := at, end
	for isWord(name[0]) && from > 0 && isWord(text[from-1]) {
		from--
	}
	for isWord(name[len(name)-1]) && to < len(text) && isWord(text[to]) {
		to++
	}
	if from == at && to == end {
		return true
	}
	setOff := (from == at || text[at-1] == '_') && (to == end || text[end] == '_')
	return setOff && !hasLower(name) && hasLower(text[from:to])
}

func hasLower(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return c >= 'a' && c <= 'z' })
}

func isWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
