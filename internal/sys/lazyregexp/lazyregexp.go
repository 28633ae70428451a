// Package lazyregexp compiles regular expressions when they are first used.
// One that was compiled at start-up would slow every call of the launcher.
package lazyregexp

import (
	"regexp"
	"sync"
)

// Regexp is safe for concurrent use.
type Regexp struct {
	expression string
	once       sync.Once
	compiled   *regexp.Regexp
}

// New is for the value of a package's variable, which then costs nothing at start-up.
func New(expression string) *Regexp { return &Regexp{expression: expression} }

// Get returns the compiled expression. It panics if that is not valid.
func (r *Regexp) Get() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.expression) })
	return r.compiled
}
