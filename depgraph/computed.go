package depgraph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// computedInclude is an include whose operand is made of macros.
type computedInclude struct {
	from      *source
	include   cpp.Include
	expansion *cpp.Expansion // by the macros known so far
	resolved  bool
}

// maxRounds bounds how often computed includes may lead to more of them. It is the include depth at which GCC and Clang stop.
const maxRounds = 200

// recentExpansions is how far back a kernel's list is searched for a duplicate, which would only waste a little memory.
const recentExpansions = 64

// followComputed expands computed includes with the macros of all files met. What they lead to may
// define more, so it repeats until nothing is new. It guesses only when expanding has no more to give.
func (w *walker) followComputed() {
	for round := 0; len(w.computed) > 0; round++ {
		if round == maxRounds {
			w.problem(fmt.Errorf("%s nests computed includes more than %d deep, so the rest are unknown: flatten them", w.inputs.kernel.unit.Source, maxRounds))
			break
		}
		macros := cpp.NewMacros(w.resolver.macros, w.visited)
		for i := range w.computed {
			w.expand(&w.computed[i], macros)
		}
		if len(w.queue) == len(w.visited) {
			for _, c := range w.computed {
				w.guessHeader(c)
			}
		}
		if len(w.queue) == len(w.visited) {
			break
		}
		w.visitQueued()
	}
	for _, c := range w.computed {
		w.reportUnresolved(c)
	}
}

func (w *walker) expand(c *computedInclude, macros *cpp.Macros) {
	if c.expansion != nil && c.expansion.HoldsFor(macros) {
		return
	}
	c.expansion = w.resolver.expand(c.include.Name, macros)
	if n := len(w.inputs.expansions); !slices.Contains(w.inputs.expansions[max(n-recentExpansions, 0):], c.expansion) {
		w.inputs.expansions = append(w.inputs.expansions, c.expansion)
	}
	for _, header := range c.expansion.Headers {
		l := w.resolver.include(c.from, header, c.include.Next)
		w.follow(c.from, c.include, l)
		c.resolved = c.resolved || len(l.found) > 0
	}
}

// guessHeader serves a kernel whose command lacks its macros. In STR(ROOT/sub/x.h) it tries
// ROOT/sub/x.h, sub/x.h and x.h, and takes the first that exists.
func (w *walker) guessHeader(c computedInclude) {
	if c.resolved {
		return
	}
	for _, text := range c.expansion.Leftover {
		text = strings.TrimRight(text, `)" `)
		w.trySuffixes(c, text[strings.LastIndexAny(text, `(," `)+1:])
	}
	for _, header := range c.expansion.Headers {
		// A folder in capitals is likely a macro that was not defined.
		if folder, rest, _ := strings.Cut(header.Name, "/"); folder != strings.ToLower(folder) && folder == strings.ToUpper(folder) {
			w.trySuffixes(c, rest)
		}
	}
}

func (w *walker) trySuffixes(c computedInclude, name string) {
	for len(name) <= maxPath && strings.Contains(name, ".") {
		name = strings.TrimLeft(name, "/")
		l := w.resolver.include(c.from, cpp.Header{Name: name}, false)
		w.follow(c.from, c.include, l)
		if len(l.found) > 0 {
			return
		}
		_, name, _ = strings.Cut(name, "/")
	}
}

func (w *walker) reportUnresolved(c computedInclude) {
	if c.expansion == nil {
		return
	}
	if !c.expansion.Complete {
		w.problem(fmt.Errorf("%s:%d: the macros of this include expand in too many ways, so some of its files are unknown until it is compiled: name the header more directly", c.from.file.path(), c.include.Line))
	}
	if c.resolved || w.trace == nil {
		return
	}
	if len(c.expansion.Headers) == 0 {
		w.noteMissing(c.from, c.include, &lookup{})
	}
	for _, header := range c.expansion.Headers {
		include := cpp.Include{Name: header.Name, Line: c.include.Line}
		if header.Angled {
			include.Form = cpp.Angled
		}
		w.noteMissing(c.from, include, &lookup{})
	}
}
