package triton

import (
	"bytes"
	"unicode"
)

// This file goes by the look of a text. It serves where no interpreter may run, and to choose among words for a result that is known.

func isNotName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func leadingName(text []byte) string {
	if end := bytes.IndexFunc(text, isNotName); end >= 0 {
		return string(text[:end])
	}
	return string(text)
}

// Functions names the @triton.jit functions of a text.
func Functions(text []byte) (names []string) {
	if !bytes.Contains(text, []byte("triton")) || !bytes.Contains(text, []byte("jit")) {
		return nil
	}
	decorated := false
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if decorator, found := bytes.CutPrefix(line, []byte("@")); found {
			decorated = decorated || leadingName(bytes.TrimPrefix(bytes.TrimPrefix(decorator, []byte("triton.")), []byte("gluon."))) == "jit"
		} else if name, found := bytes.CutPrefix(line, []byte("def ")); found && decorated {
			names, decorated = append(names, leadingName(bytes.TrimSpace(name))), false
		}
	}
	return names
}

// Uses collects how some texts use names. Its zero value has seen none.
type Uses struct{ called, launched map[string]bool }

// Add takes in a text.
func (u *Uses) Add(text []byte) {
	if u.called == nil {
		u.called, u.launched = map[string]bool{}, map[string]bool{}
	}
	for at, c := range text {
		if c != '(' && c != '[' {
			continue
		}
		before := bytes.TrimRightFunc(text[:at], func(r rune) bool { return !isNotName(r) })
		name := string(text[len(before):at])
		if c == '[' {
			u.launched[name] = true
		} else if !bytes.HasSuffix(before, []byte("def ")) {
			u.called[name] = true
		}
	}
}

// Launches reports whether a function is given a grid.
func (u *Uses) Launches(name string) bool { return u.launched[name] }

// IsHelper reports whether a function is called, and never launched.
func (u *Uses) IsHelper(name string) bool { return u.called[name] && !u.launched[name] }

// HasMain reports whether a text asks if it runs as a program.
func HasMain(text []byte) bool { return bytes.Contains(text, []byte("__main__")) }
