package triton

import (
	"bytes"
	"regexp"
	"sync"
)

var decorated = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*@(?:triton\.|gluon\.)?jit\b(?s:.*?)^[ \t]*def[ \t]+([\pL_][\pL\pN_]*)`)
})

// Functions names what looks like the @triton.jit functions of a text. It serves only to list them before anyone has
// allowed an interpreter to run.
func Functions(text []byte) (names []string) {
	if !bytes.Contains(text, []byte("triton")) || !bytes.Contains(text, []byte("jit")) {
		return nil
	}
	for _, match := range decorated().FindAllSubmatch(text, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

var used = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(def[ \t]+)?([\pL_][\pL\pN_]*)([(\[])`) })

// Uses collects how some texts use names. Its zero value has seen none.
type Uses struct{ called, launched map[string]bool }

// Add takes in a text.
func (u *Uses) Add(text []byte) {
	if u.called == nil {
		u.called, u.launched = map[string]bool{}, map[string]bool{}
	}
	for _, match := range used().FindAllSubmatch(text, -1) {
		if match[3][0] == '[' {
			u.launched[string(match[2])] = true
		} else if len(match[1]) == 0 {
			u.called[string(match[2])] = true
		}
	}
}

// Launches reports whether a function seems to be given a grid.
func (u *Uses) Launches(name string) bool { return u.launched[name] }

// IsHelper reports whether a function seems to be called, and never launched.
func (u *Uses) IsHelper(name string) bool { return u.called[name] && !u.launched[name] }

// IsProgram reports whether a text seems to be a script, and no library.
func IsProgram(text []byte) bool { return bytes.Contains(text, []byte("__main__")) }
