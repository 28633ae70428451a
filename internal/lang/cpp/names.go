package cpp

import (
	"bytes"
	"maps"
	"slices"
)

func isNameByte(c byte) bool {
	return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

// Words lists the distinct words of a script, in order. A word that follows $ or ${ is also listed with a $.
func Words(text []byte) []string {
	words := map[string]bool{}
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && isNameByte(text[i]) {
			i++
		}
		if i > start {
			words[string(text[start:i])] = true
			if bytes.HasSuffix(bytes.TrimSuffix(text[:start], []byte("{")), []byte("$")) {
				words["$"+string(text[start:i])] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(words))
}

// CapitalStrings lists the distinct runs of capitals, digits and underscores that end a C string in data, in order.
// A run with no underscore must be the whole string.
func CapitalStrings(data []byte) []string {
	const shortest = 2
	found := map[string]bool{}
	start := 0
	for i, c := range data {
		if 'A' <= c && c <= 'Z' || c == '_' || '0' <= c && c <= '9' {
			continue
		}
		if run := data[start:i]; c == 0 && len(run) >= shortest && (start == 0 || data[start-1] < ' ' || data[start-1] > '~' || bytes.IndexByte(run, '_') >= 0) {
			found[string(run)] = true
		}
		start = i + 1
	}
	return slices.Sorted(maps.Keys(found))
}
