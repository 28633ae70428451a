package slice

import (
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
)

// detail is what is read of a declaration only once a slice needs it.
type detail struct {
	head, body mentions // a class's head is all but its members
	members    []member
}

// member is a declaration in a class, with its offset in the text of the class.
type member struct {
	*decl
	at int
}

// mentions is what a stretch of code names.
type mentions struct {
	uses    []use
	members []string // all of its identifiers, since any of them may be a member of some class
}

// use is a name that code looks up in namespaces.
type use struct {
	name  string
	space scope // where the lookup starts
	form  form
}

// form is how a name is written.
type form uint8

const (
	qualified form = 1 << iota
	called
	withArguments // "<" follows
	asScope       // "::" follows, so it is no function or variable
)

// details reads the rest of a declaration, once.
func (d *decl) details() *detail {
	if d.detail != nil {
		return d.detail
	}
	d.detail = &detail{}
	if d.body == 0 {
		d.detail.head = d.mentionsIn(d.withoutName(d.text))
		return d.detail
	}
	d.detail.head = d.mentionsIn(d.withoutName(d.text[:d.body]) + d.text[d.bodyEnd:])
	if d.kind == function {
		d.detail.body = d.mentionsIn(d.text[d.body:])
		return d.detail
	}
	hidden := map[string]kind{}
	maps.Copy(hidden, d.hidden)
	for r := newReader(d.text[d.body:d.bodyEnd], place{}); !r.atEnd(); {
		m, t, start := r.decl(d.block, d.scope, d.parameters)
		describe(m, t, start)
		m.isMember, m.owner, m.scope, m.traits = true, "", d.scope, m.traits|d.traits&(isTemplate|onDevice)
		for _, name := range m.names {
			if !m.has(isFriend) && m.kind != imported && name != d.name() {
				hidden[name] = m.kind
			}
		}
		m.hidden = hidden
		d.detail.members = append(d.detail.members, member{m, d.body + start})
	}
	return d.detail
}

// withoutName takes a function's own name out of its head, where it would look like a call.
func (d *decl) withoutName(head string) string {
	if d.kind != function || d.owner != "" || d.has(isSpecialization) || d.isOperator() {
		return head
	}
	return strings.TrimSuffix(strings.TrimRight(head[:d.signature], " \n"), d.name()) + " " + head[d.signature:]
}

// orderings are what the compiler looks up for "<=>".
const orderings = "std::strong_ordering std::partial_ordering std::weak_ordering"

func (d *decl) mentionsIn(text string) (m mentions) {
	t, space := newReader(strings.ReplaceAll(text, "\n#pragma", "\n;"), place{}).all(), d.scope // "#pragma unroll" may name a constant.
	seen, used := map[string]bool{}, map[use]bool{}
	add := func(u use) {
		if !used[u] {
			used[u], m.uses = true, append(m.uses, u)
		}
	}
	// After "using std::swap", the member swap no longer hides the others.
	unhides := d.kind == function && slices.ContainsFunc(t, func(t token) bool { return t.text == "using" })
	isHidden := func(name string) bool {
		return slices.Contains(d.parameters, name) || (d.hidden[name] == function && !unhides || d.hidden[name] == variable) && !d.has(isFriend)
	}
	for i, token := range t {
		if token.text == "namespace" { // What a block nominates or aliases holds only there.
			if space == d.scope {
				space.namespace = &namespace{parent: space.namespace}
			}
			space.note(t, i)
		}
		if _, suffix, ok := strings.Cut(token.text, "_"); ok && token.kind == cpp.Number {
			add(use{name: literalPrefix + "_" + suffix, space: space})
		}
		if token.text == "<=>" {
			m.uses = append(m.uses, (&decl{scope: space}).mentionsIn(orderings).uses...)
		}
		if token.kind != cpp.Identifier || isKeyword(token.text) || d.has(isEnum) && t.is(i-1, "{", ",") && t.is(i+1, "}", ",", "=") {
			continue
		}
		if !seen[token.text] {
			seen[token.text], m.members = true, append(m.members, token.text)
		}
		if u, ok := t.useAt(i, space, add); ok && (u.form&qualified != 0 || !isHidden(u.name)) {
			add(u)
		}
	}
	return m
}

// useAt returns the lookup of the qualified name that starts at token i, if one does. passed gets the namespaces on its way, which may be aliases.
func (t tokens) useAt(i int, from scope, passed func(use)) (u use, ok bool) {
	before := i - 1
	if t.is(before, "template") {
		before--
	}
	absolute := t.is(before, "::")
	if absolute && t.isName(before-1) && !isKeyword(t[before-1].text) || t.is(before, ".", "->") && !t.is(i+1, "::", "<") && !t.is(before-1, ")", "}", "const", "noexcept") {
		return u, false
	}
	// After ">" or ")", "::" mostly names a member, and the lookup then finds nothing.
	parts := []string{t[i].text}
	for j := i; t.is(j+1, "::"); j += 2 {
		if t.is(j+2, "template") {
			j++
		}
		if !t.isName(j + 2) {
			break
		}
		parts = append(parts, t[j+2].text)
	}
	space, rest := from.resolve(absolute, parts)
	for n := range len(parts) - len(rest) {
		on, _ := from.resolve(absolute, parts[:n+1])
		passed(use{parts[n], on, asScope | qualified*form(min(n, 1))})
		i += 2
		if t.is(i, "template") {
			i++
		}
	}
	u = use{name: rest[0], space: space}
	if absolute && !t.is(before-1, ">", ")") || len(rest) < len(parts) {
		u.form = qualified
	}
	switch {
	case t.is(i+1, "::"):
		u.form |= asScope
	case t.is(i+1, "("):
		u.form |= called
	case t.is(i+1, "<"):
		u.form |= withArguments
	}
	return u, true
}

func (u use) searched() []*namespace { return u.space.searched(u.form&qualified != 0) }
