package why

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// word is a preprocessed token, with the last site before it.
type word struct {
	text string
	site site
}

// declaration is a function, or any other declaration outside one. It comes from matching brackets and
// not from parsing C++, so it only ever words a verdict that the machine code has already decided.
type declaration struct {
	site  site
	names []string
	uses  []string // its identifiers
	class *declaration
	// body is the site that follows a function's opening brace. It is zero if a macro made the function.
	body site

	function, template, constant bool
	entry, device, host          bool
	aggregate                    bool
	// qualified says that its name follows a scope, and hasMacro that a word before it looks like a macro, which may hide __device__.
	qualified, hasMacro bool
	// lambdas are the words inside it that are for the device.
	lambdas []word
}

func (d *declaration) name() string {
	name := "this declaration"
	if len(d.names) > 0 {
		name = d.names[0]
	}
	if d.class != nil && len(d.class.names) > 0 {
		return d.class.names[0] + "::" + name
	}
	return name
}

// outline is the declarations of one pass.
type outline struct {
	all []*declaration
	at  map[site][]*declaration // those with a word between this site and the next
	// expanded holds those words.
	expanded map[site][]string
	// launched are the names in what a launch runs: the kernel and its template arguments.
	launched []string
}

type outliner struct {
	*outline
	words  []word
	next   int
	hosted bool
}

func outlineOf(words []word, hosted bool) *outline {
	o := outliner{outline: &outline{at: map[site][]*declaration{}, expanded: map[site][]string{}}, words: words, hosted: hosted}
	for i, w := range words {
		o.expanded[w.site] = append(o.expanded[w.site], w.text)
		if w.text == "<<<" || w.text == "<<" && o.word(i+1) == "<" {
			for j := i - 1; j >= 0 && !slices.Contains([]string{";", "{", "}"}, words[j].text); j-- {
				o.launched = append(o.launched, words[j].text)
			}
		}
	}
	for ; o.next < len(words); o.next++ { // A stray closing brace is skipped.
		o.scope(nil)
	}
	return o.outline
}

// outline returns the declarations and macros of a text as it is written. Each token of code is a site of its own.
func (t *text) outline() *outline {
	t.outlined.Do(func() {
		var words []word
		for _, u := range t.units {
			for i := u.first; i < u.end && u.directive == ""; i++ {
				words = append(words, word{t.tokens[i].Text(), site{t, i}})
			}
		}
		o := outlineOf(words, true)
		for _, u := range t.units {
			if name := t.macro(&u); name != "" {
				macro := &declaration{site: site{t, u.first}, names: []string{name}, uses: t.identifiers(u.first+3, u.end)}
				o.all, o.at[macro.site] = append(o.all, macro), []*declaration{macro}
			}
		}
		t.declarations = o
	})
	return t.declarations
}

// holders returns the declaration or macro that the token at a site is written in, if there is one.
func (s site) holders() []*declaration {
	if u := s.unit(); u.directive != "" {
		s.token = u.first
	}
	return s.outline().at[s]
}

func (o *outliner) word(i int) string {
	if i < 0 || i >= len(o.words) {
		return ""
	}
	return o.words[i].text
}

// scope reads declarations up to a closing brace.
func (o *outliner) scope(class *declaration) {
	for o.next < len(o.words) && o.word(o.next) != "}" {
		from := o.next
		h := head{declaration: &declaration{site: o.words[from].site, class: class}}
		o.read(&h)
		d := h.declaration
		switch {
		case h.namespace || o.next == from+1 && o.word(from) == ";":
			continue
		case class != nil && !d.function && !h.aggregate: // A field is part of its class.
			class.names, d = append(class.names, h.enumerators...), class
		default:
			d.names = append(d.names, h.enumerators...)
			o.all = append(o.all, d)
		}
		for i := from; i < o.next; i++ {
			if i == h.members.first && !h.members.empty() {
				i = h.members.end - 1
				continue
			}
			if w := o.words[i]; cpp.IsName(w.text) {
				d.uses = append(d.uses, w.text)
			}
			o.at[o.words[i].site] = lists.AppendNew(o.at[o.words[i].site], d)
		}
	}
}

// head is the state of reading one declaration.
type head struct {
	*declaration
	last        string // the latest name outside brackets
	angles      int
	enumerators []string
	members     span

	namespace, assigned, colon bool
}

func (h *head) noteName() {
	if h.last != "" && !h.function && !h.assigned && !h.colon {
		h.names = lists.AppendNew(h.names, h.last)
	}
	h.last = ""
}

func (o *outliner) read(h *head) {
	for o.next < len(o.words) && o.word(o.next) != "}" {
		w, before := o.word(o.next), o.word(o.next-1)
		o.next++
		switch {
		case w == ";":
			h.noteName()
			return
		case w == "(" || w == "[":
			o.group(h, w, before)
		case w == "{":
			if o.braces(h, before) {
				return
			}
		case w == "<" && cpp.IsName(before) && !h.assigned:
			h.angles++
		case h.angles > 0:
			if strings.Trim(w, ">") == "" {
				h.angles = max(h.angles-len(w), 0)
			}
		case w == "operator":
			for h.last = w; o.next < len(o.words) && (o.word(o.next) != "(" || o.word(o.next+1) == ")" && o.word(o.next+2) == "("); o.next++ {
				h.last += o.word(o.next)
			}
		case w == ":" && slices.Contains([]string{"public", "protected", "private"}, before):
			h.last = ""
		case w == "=" || w == "," || w == ":":
			h.noteName()
			h.assigned, h.colon = w == "=", h.colon || w == ":"
		case cpp.IsName(w):
			o.keyword(h, w)
		}
	}
}

func (o *outliner) keyword(h *head, w string) {
	switch {
	case w == "namespace" || w == "extern" && o.word(o.next+1) == "{":
		h.namespace = true
	case w == "struct" || w == "class" || w == "union":
		h.aggregate = o.word(o.next-2) != "enum"
	case w == "template":
		h.template = true
	case w == "constexpr" || w == "consteval":
		h.constant = true
	case !o.hosted && (w == "kernel" || w == "__kernel"):
		h.entry = true
	case strings.HasPrefix(w, "__") && strings.HasSuffix(w, "__"):
		h.attribute(w)
	case w != "final" && !decorates(w):
		h.last = w
		if !h.function {
			h.qualified, h.hasMacro = o.word(o.next-2) == "::", h.hasMacro || len(w) > 1 && w == strings.ToUpper(w)
		}
	}
}

// decorates reports whether parentheses after a word are not a function's parameters.
func decorates(w string) bool {
	return strings.HasPrefix(w, "__") && strings.HasSuffix(w, "__") ||
		slices.Contains([]string{"alignas", "decltype", "noexcept", "requires", "static_assert", "layout", "register", "__declspec", "_Pragma"}, w)
}

func (d *declaration) attribute(w string) {
	switch strings.Trim(w, "_") {
	case "global":
		d.entry, d.device = true, true
	case "device", "constant", "shared", "managed":
		d.device = true
	case "host":
		d.host = true
	}
}

// skip passes the rest of a bracket, and returns what it held.
func (o *outliner) skip() []word {
	from := o.next
	for depth := 1; o.next < len(o.words) && depth > 0; o.next++ {
		switch o.word(o.next) {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
	}
	return o.words[from:o.next]
}

func (o *outliner) group(h *head, opener, before string) {
	inner := o.skip()
	switch {
	case before == "__attribute__" || before == "__location__":
		for _, w := range inner {
			h.attribute(w.text)
		}
	case h.angles > 0 || decorates(before):
	case opener == "(" && h.last != "" && !h.assigned && !h.function:
		h.names, h.function, h.colon = []string{h.last}, true, false
	default:
		h.noteName()
	}
}

// braces reads what an opening brace starts, and reports whether the declaration ends with it.
func (o *outliner) braces(h *head, before string) bool {
	switch from := o.next; {
	case h.namespace:
		o.scope(nil)
		o.next = min(o.next+1, len(o.words))
		return true
	case h.aggregate && !h.function && !h.assigned:
		h.noteName()
		o.scope(h.declaration)
		h.members, h.colon, o.next = span{from, o.next}, false, min(o.next+1, len(o.words))
		return false
	}
	opened := o.words[o.next-1].site
	inner := o.skip()
	for i, w := range inner {
		if w.text == "__device__" || w.text == "device" && i > 0 && inner[i-1].text == "(" {
			h.lambdas = append(h.lambdas, throughBody(inner[i:])...)
		}
		if !h.function && !h.assigned && cpp.IsName(w.text) && i+1 < len(inner) && strings.Contains(",=};[", inner[i+1].text) {
			h.enumerators = append(h.enumerators, w.text)
		}
	}
	// After a constructor's colon, a name and a brace initialise a member. HLSL's colon gives a semantic.
	if !h.function || h.colon && o.hosted && (cpp.IsName(before) || before == ">") {
		h.noteName()
		return slices.Contains(h.names, "cbuffer") || o.word(o.next) == "cbuffer"
	}
	if len(inner) > 0 && inner[0].site != opened {
		h.body = inner[0].site
	}
	return true
}

// throughBody cuts words after the first pair of braces.
func throughBody(words []word) []word {
	depth := 0
	for i, w := range words {
		switch w.text {
		case "{":
			depth++
		case "}":
			if depth--; depth <= 0 {
				return words[:i+1]
			}
		}
	}
	return words
}

// reachable returns the declarations that some names lead to. It goes by name alone, so it finds too many.
// For the host, it does not look into what only a device runs.
func (o *outline) reachable(names []string, host bool) map[*declaration]bool {
	byName := map[string][]*declaration{}
	for _, d := range o.all {
		for _, name := range d.names {
			byName[name] = append(byName[name], d)
		}
		if d.implicit() && d.class == nil {
			byName[""] = append(byName[""], d)
		} else if d.implicit() && len(d.class.names) > 0 {
			byName[d.class.names[0]] = append(byName[d.class.names[0]], d)
		}
	}
	found := map[*declaration]bool{}
	for names = append(slices.Clone(names), ""); len(names) > 0; {
		name := names[len(names)-1]
		names = names[:len(names)-1]
		for _, d := range byName[name] {
			if !found[d] && (!host || d.host || !d.device) {
				names = append(names, d.uses...)
			}
			found[d] = true
		}
		delete(byName, name)
	}
	return found
}

// overloads reports whether another function that has a body shares the name.
func (d *declaration) overloads(other *declaration) bool {
	return other != d && other.function && other.body.text != nil && other.names[0] == d.names[0]
}

// implicit reports whether a function is called without its name.
func (d *declaration) implicit() bool { return d.function && strings.HasPrefix(d.names[0], "operator") }
