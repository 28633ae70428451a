package slice

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// scopedName identifies a class with all its specialisations, or a set of overloads.
type scopedName struct {
	space *namespace
	name  string
}

// need is a class that a signature names. An overload or a specialisation cannot apply unless other code names that class too.
type need struct {
	oneOf []scopedName // what the name may stand for
	// deduced says that template arguments are deduced from it, so that no conversion can lead to it.
	deduced bool
}

// maxAliases bounds a chain of typedefs, which may be a cycle in a text that does not compile.
const maxAliases = 8

// needsOf returns the classes in a declaration's signature. Those in default arguments, and in expressions
// such as enable_if<...>::type, are left out.
func (u *Unit) needsOf(d *decl) []need {
	if d.needs == nil {
		d.needs = append([]need{}, u.needsIn(d)...)
	}
	return d.needs
}

func (u *Unit) needsIn(d *decl) (needs []need) {
	p := describer{tokens: newReader(d.text[d.signature:d.signatureEnd], place{}).all(), decl: d}
	for i := 0; i < len(p.tokens); {
		start := i
		for p.is(start-1, "const", "volatile", "struct", "enum", "typename") {
			start--
		}
		switch {
		case p.takesParentheses(i) && p.is(i+1, "("):
			i = p.next(i + 1)
		case p.is(i, "(") && i > 0 && !p.is(i-1, ">"):
			i = p.next(i)
		case !p.isName(i) && !p.is(i, "::") || isKeyword(p.tokens[i].text):
			i++
		default:
			name, first := p.path(i), i
			isType := (start == 0 || p.is(start-1, "(", ",", "<")) && !p.is(p.skipTo(name.end, ",", ")", ">", "="), "=")
			i = max(name.end, i+1)
			if !isType || p.is(first, d.parameters...) || d.hidden[p.tokens[first].text] != nothing || name.last() == "initializer_list" {
				continue
			}
			types, direct := u.typesNamed(d.scope, name, maxAliases), u.typesNamed(d.scope, name, 1)
			if len(types) == 0 {
				continue
			}
			n := need{oneOf: types}
			if name.arguments > 0 {
				n.deduced = slices.ContainsFunc(p.tokens[name.arguments:name.end], func(t token) bool { return slices.Contains(d.parameters[d.inherited:], t.text) })
			}
			if name.arguments > 0 && len(direct) > 0 { // An alias may ignore its arguments.
				i = name.arguments + 1
			}
			needs = append(needs, n)
		}
	}
	return needs
}

// typesNamed returns the classes that a name may stand for, or nil if it may stand for anything else.
func (u *Unit) typesNamed(from scope, name path, aliases int) (types []scopedName) {
	space, rest := from.resolve(name.absolute, name.parts)
	if name.computed || aliases == 0 {
		return nil
	}
	lookup := use{name: rest[0], space: space}
	if name.absolute || len(rest) < len(name.parts) {
		lookup.form = qualified
	}
	searched := lookup.searched()
	for d := range u.named(lookup.name) {
		if d.owner != "" || d.kind == function || d.scope.at > from.at || !slices.Contains(searched, d.scope.namespace) {
			continue
		}
		found := []scopedName{d.scopedName()}
		if d.kind != class || d.has(isEnum) && d.name() != lookup.name && !d.has(isTypedef) {
			found = u.target(d, aliases-1)
		}
		if len(found) == 0 {
			return nil
		}
		for _, t := range found {
			if !slices.Contains(types, t) {
				types = append(types, t)
			}
		}
	}
	return types
}

// target returns the class that a typedef or a using-declaration names, if it plainly does.
func (u *Unit) target(d *decl, aliases int) []scopedName {
	if d.kind != alias && d.kind != imported {
		return nil
	}
	p := describer{tokens: newReader(d.text, place{}).all(), decl: d}
	i := p.skipTo(0, "=") + 1
	if i > len(p.tokens) {
		i = 1
	}
	for p.is(i, "const", "struct", "enum", "typename") {
		i++
	}
	if p.is(i, d.parameters...) || p.is(p.skipTo(0, "concept"), "concept") {
		return nil
	}
	return u.typesNamed(d.scope, p.path(i), aliases)
}

// needsOfFriend returns the class that a friend declaration names. Other code has to name that class for it to matter.
func (u *Unit) needsOfFriend(d *decl) []need {
	var n need
	for other := range u.named(d.name()) {
		if other.kind == class && other.owner == "" {
			n.oneOf = append(n.oneOf, other.scopedName())
		}
	}
	if len(n.oneOf) == 0 {
		return nil
	}
	return []need{n}
}

// deducedNeedsOf is needsOf without the classes that an argument could be converted to. An overload for one of
// those counts, though nothing else names the class.
func (u *Unit) deducedNeedsOf(d *decl) []need {
	return lists.Keep(u.needsOf(d), func(n need) bool { return n.deduced })
}
