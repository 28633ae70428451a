package cpp

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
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

// HasWord reports whether a name is in a text of any language, and not as part of a longer name.
func HasWord(text []byte, name string) bool {
	inName := func(i int) bool { return i >= 0 && i < len(text) && isNameByte(text[i]) }
	for from := 0; name != ""; {
		at := bytes.Index(text[from:], []byte(name))
		if at < 0 {
			break
		}
		from += at + 1
		if !inName(from-2) && !inName(from-1+len(name)) {
			return true
		}
	}
	return false
}

// IsName reports whether the text of a token is an identifier or a keyword.
func IsName(word string) bool {
	return word != "" && (isNameByte(word[0]) || word[0] >= utf8.RuneSelf) && (word[0] < '0' || word[0] > '9') && !strings.ContainsAny(word, `"'`)
}

// Tokens returns all those of a text, without its comments.
func Tokens(text []byte) (all []Token) {
	lexer := NewLexer(text)
	for token := lexer.Next(); token.Kind != EOF; token = lexer.Next() {
		all = append(all, token)
	}
	return all
}
