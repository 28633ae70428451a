package slice

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Edit is how the declarations of two units of one source differ.
type Edit struct {
	before, after *Unit
	changes       []change
}

// change is a declaration, or a member of a class, as it was and as it is. Either may be nil.
type change struct {
	before, after *decl
	// outer is the declaration in a namespace that after is, or is a member of.
	outer *decl
}

func (c change) either() *decl {
	if c.after != nil {
		return c.after
	}
	return c.before
}

// isOfBodyAlone reports whether a definition was and is there, with the same head.
func (c change) isOfBodyAlone() bool {
	return c.before != nil && c.after != nil && c.before.body > 0 && c.after.body > 0 && slices.Equal(c.before.headWords(), c.after.headWords())
}

// Compare finds the declarations whose tokens differ.
func Compare(before, after *Unit) *Edit {
	e := &Edit{before: before, after: after}
	was, is := before.decls, after.decls
	same := func(a, b *decl) bool { return a.sum == b.sum && a.block.name == b.block.name }
	for len(was) > 0 && len(is) > 0 && same(was[0], is[0]) {
		was, is = was[1:], is[1:]
	}
	if len(was) == len(is) {
		for i := range was {
			if !same(was[i], is[i]) {
				e.add(was[i], is[i], is[i])
			}
		}
		return e
	}
	was, is = withoutAny(was, is), withoutAny(is, was)
	for _, d := range is {
		i := slices.IndexFunc(was, func(old *decl) bool { return old.kind == d.kind && old.name() == d.name() && old.owner == d.owner })
		if i < 0 {
			e.add(nil, d, d)
			continue
		}
		e.add(was[i], d, d)
		was = slices.Delete(was, i, i+1)
	}
	for _, d := range was {
		e.add(d, nil, nil)
	}
	return e
}

// withoutAny returns the declarations that are not among some others.
func withoutAny(decls, others []*decl) []*decl {
	count := map[uint64]int{}
	for _, d := range others {
		count[d.sum]++
	}
	return lists.Without(decls, func(d *decl) bool {
		count[d.sum]--
		return count[d.sum] >= 0
	})

}

// add notes a change, member by member where a class still has as many.
func (e *Edit) add(before, after, outer *decl) {
	c := change{before, after, outer}
	if !c.isOfBodyAlone() || before.kind != class || after.kind != class || len(before.details().members) != len(after.details().members) {
		e.changes = append(e.changes, c)
		return
	}
	n := len(e.changes)
	for i, m := range after.detail.members {
		if old := before.detail.members[i]; old.sum != m.sum {
			e.add(old.decl, m.decl, outer)
		}
	}
	if len(e.changes) == n { // A pragma after the last member.
		e.changes = append(e.changes, c)
	}
}

// headWords are the tokens outside the body.
func (d *decl) headWords() []string {
	return newReader(d.text[:d.body]+d.text[d.bodyEnd:], place{}).all().words()
}

func (t tokens) words() []string { return lists.Map(t, func(t token) string { return t.text }) }

// IsHostOnly reports whether the edit changes bodies of host functions and nothing else, in a way that instantiates nothing new.
func (e *Edit) IsHostOnly() bool {
	return len(e.changes) > 0 && !slices.ContainsFunc(e.changes, func(c change) bool { return !c.isInert(allLambdas) || e.after.isDeclaredForDevice(c.after) })
}

// isDeclaredForDevice reports whether a function of the same name is the device's. A definition need not say so again.
func (u *Unit) isDeclaredForDevice(f *decl) bool {
	isIt := func(d *decl) bool { return d.name() == f.name() && d.has(isKernel|onDevice) }
	for d := range u.named(cmp.Or(f.owner, f.name())) {
		if !f.isMember && d.scope.namespace == f.scope.namespace && (isIt(d) || f.owner != "" && d.hasMember(isIt)) {
			return true
		}
	}
	return false
}

func (d *decl) hasMember(match func(*decl) bool) bool {
	return d.kind == class && slices.ContainsFunc(d.details().members, func(m member) bool { return match(m.decl) || m.hasMember(match) })
}

// IsDeviceOnly reports whether the edit changes bodies of functions that only the device has, and nothing else
// but the line numbers that host functions quote.
func (e *Edit) IsDeviceOnly() bool {
	return !slices.ContainsFunc(e.changes, func(c change) bool {
		if !c.isOfBodyAlone() || c.after.kind != function {
			return true
		} else if c.after.isHostOnly() {
			return !c.isOnlyMoved()
		}
		return c.after.has(onHost | isConstexpr | deducesType)
	})
}

// isOnlyMoved reports whether two declarations differ only in the values of __LINE__.
func (c change) isOnlyMoved() bool {
	if c.after.isMember { // Its line is not known.
		return false
	}
	was, is := newReader(c.before.text, c.before.place), newReader(c.after.text, c.after.place)
	for ; !was.atEnd() && !is.atEnd(); was.advance() {
		// A macro that spans lines may quote any of them.
		const maxSpan = 200
		before, _ := strconv.Atoi(was.ahead.text)
		after, _ := strconv.Atoi(is.ahead.text)
		if span := before - was.aheadPlace.line; was.ahead.text != is.ahead.text && (span < 0 || span > maxSpan || after-is.aheadPlace.line != span) {
			return false
		}
		is.advance()
	}
	return was.atEnd() && is.atEnd()
}

// AddsDeclarations reports whether the slice of some entry points keeps a declaration that it did not before the edit.
// A trial of the old slice says nothing of such a one.
func (e *Edit) AddsDeclarations(instances []Instance) bool {
	had := map[uint64]bool{}
	for d := range e.before.reachOf(nil, e.before.addresses(instances)).kept {
		had[d.sum] = true
	}
	for _, c := range e.changes {
		if c.before != nil && c.after != nil && had[c.before.sum] {
			had[c.after.sum], had[c.outer.sum] = true, true
		}
	}
	for d := range e.after.reachOf(nil, e.after.addresses(instances)).kept {
		if !had[d.sum] {
			return true
		}
	}
	return false
}

// Reaches returns the indexes of the entry points whose slices the edit changes: first those that it edits themselves.
func (e *Edit) Reaches(instances []Instance) (reached []int) {
	var others []int
	for i, in := range instances {
		if slices.ContainsFunc(e.changes, func(c change) bool { return c.either().has(isKernel) && c.either().name() == in.plainName() }) {
			reached = append(reached, i)
		} else {
			others = append(others, i)
		}
	}
	// Device code calls neither kernels nor the host.
	if !slices.ContainsFunc(e.changes, func(c change) bool { return !c.either().has(isKernel) && !c.either().isHostOnly() }) {
		return reached
	}
	return append(reached, e.search(instances, others)...)
}

// search halves a set of entry points for as long as its slice has a change, and its members have different slices.
func (e *Edit) search(instances []Instance, among []int) []int {
	chosen := lists.Map(among, func(i int) Instance { return instances[i] })
	if len(among) == 0 || !e.changesSliceOf(chosen) {
		return nil
	}
	names := chosen[0].names()
	if !slices.ContainsFunc(chosen, func(in Instance) bool { return !slices.Equal(in.names(), names) }) {
		return among
	}
	return append(slices.Clip(e.search(instances, among[:len(among)/2])), e.search(instances, among[len(among)/2:])...)
}

// names are the identifiers in an entry point's name, which alone decide what its slice keeps.
func (in Instance) names() (names []string) {
	for _, t := range newReader(string(in), place{}).all() {
		if t.kind == cpp.Identifier && !isKeyword(t.text) {
			names = append(names, t.text)
		}
	}
	return names
}

func (e *Edit) changesSliceOf(instances []Instance) bool {
	after := e.after.reachOf(nil, e.after.addresses(instances))
	return slices.ContainsFunc(e.changes, func(c change) bool {
		return c.after == nil && after.mentioned[c.before.name()] || c.after != nil && (after.kept[c.after] == whole || c.after.kind == always)
	})
}

// KeepsInstances reports whether the host still instantiates the kernel templates that it did, with the same arguments.
func (e *Edit) KeepsInstances() bool {
	return !slices.ContainsFunc(e.changes, func(c change) bool {
		switch d := c.either(); {
		case d.isHostOnly():
			return !c.isInert(deviceLambdas)
		case d.kind == function && !d.has(isConstexpr):
			return false
		case d.kind == nothing || d.kind == always || d.kind == boundary:
			return true
		}
		return c.before != nil && (c.after == nil || e.after.steersHost(c.outer, c.after, map[*decl]bool{}))
	})
}

// NewCode returns the slice of the edited declarations that are not the host's, or "" if there are none.
// It is for their errors, where no entry point of the last build reaches them.
func (e *Edit) NewCode() string {
	var roots []*decl
	for _, c := range e.changes {
		if c.after != nil && c.after.has(isKernel|onDevice) {
			roots = append(roots, c.after, c.outer)
		}
	}
	if len(roots) == 0 {
		return ""
	}
	return e.after.slice(roots, "")
}

// Covers reports whether a line is in an edited declaration. isFile gets a file as the preprocessor names it.
func (e *Edit) Covers(isFile func(file string) bool, line int) bool {
	return slices.ContainsFunc(e.changes, func(c change) bool {
		if c.outer == nil || !isFile(cpp.UnquoteName(c.outer.place.file)) {
			return false
		}
		r := newReader(c.outer.text, c.outer.place)
		r.all()
		return c.outer.place.line <= line && line <= r.aheadPlace.line
	})
}

// IsTemplate reports whether the entry point is an instance of a template.
func (in Instance) IsTemplate() bool {
	name, _ := in.split()
	return strings.Contains(name, "<")
}
