package slice

import (
	"math"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// extent is how much of a declaration a slice keeps.
type extent uint8

const (
	dropped  extent = iota
	headOnly        // a function without its body
	whole           // a class still drops the members that nothing names
)

// reach is the set of declarations that some code needs.
type reach struct {
	unit *Unit

	kept  map[*decl]extent
	queue []*decl

	looked    map[use]span // by the use without its position
	mentioned map[string]bool
	types     map[scopedName]bool
	hasTypes  map[*namespace]bool

	// These hold what is kept once their key is.
	onMention map[string][]*decl
	onType    map[scopedName][]candidate
	onSpace   map[*namespace][]*decl
}

// span says that a name was looked up at one position, and that it means nothing new until another.
type span struct{ at, until int }

// candidate is a declaration that is kept once all of its needs are.
type candidate struct {
	*decl
	needs []need
}

// implicitNames are those that the compiler looks up by itself.
const implicitNames = `printf malloc free memcpy memset __assert_fail __assertfail dim3 size_t std::initializer_list std::type_info
	std::tuple_size std::tuple_element x.begin x.end x.get`

// reachOf finds what some declarations need, and what some further code does.
func (u *Unit) reachOf(roots []*decl, code string) *reach {
	r := &reach{
		unit: u, kept: map[*decl]extent{},
		looked: map[use]span{}, mentioned: map[string]bool{}, types: map[scopedName]bool{}, hasTypes: map[*namespace]bool{},
		onMention: map[string][]*decl{}, onType: map[scopedName][]candidate{}, onSpace: map[*namespace][]*decl{},
	}
	if len(u.decls) == 0 {
		return r
	}
	for _, d := range roots {
		r.kept[d], r.queue = whole, append(r.queue, d)
	}
	global := &decl{scope: scope{u.decls[0].scope.namespace, len(u.decls)}}
	r.follow(global.mentionsIn(implicitNames + ";" + code))
	r.noteTypesIn(global.scope.namespace)
	for d := range u.named(anyConstant) {
		r.keep(d)
	}
	for d := range u.named(anyOperator) {
		r.offerByArguments(d)
	}
	for len(r.queue) > 0 {
		d := r.queue[0]
		r.queue = r.queue[1:]
		r.visit(d)
	}
	return r
}

func (r *reach) keep(d *decl) {
	if r.kept[d] != dropped {
		return
	}
	switch {
	case !d.isHostOnly():
		r.kept[d] = whole
	case d.owner != "": // A member cannot be declared again outside its class.
		return
	default:
		r.kept[d] = headOnly
	}
	r.queue = append(r.queue, d)
}

func (r *reach) visit(d *decl) {
	detail := d.details()
	r.follow(detail.head)
	if r.kept[d] == whole {
		r.follow(detail.body)
	}
	if d.kind == class && d.owner == "" && !d.isMember && !d.has(isSpecialization) {
		r.noteType(d.scopedName())
	}
	for _, m := range detail.members {
		switch {
		case m.has(isFriend) && m.kind != function:
			r.offer(candidate{m.decl, r.unit.needsOfFriend(m.decl)})
		case m.kind == function && m.body > 0 && len(m.parameters) > m.inherited:
			r.offer(candidate{m.decl, r.unit.deducedNeedsOf(m.decl)})
		default:
			r.keepIfMentioned(m.decl)
		}
	}
}

// keepIfMentioned keeps a declaration, but has a member that only its name can reach wait for that.
func (r *reach) keepIfMentioned(d *decl) {
	if name := d.name(); r.mentioned[name] || !d.isReachedByName() {
		r.keep(d)
	} else {
		r.onMention[name] = append(r.onMention[name], d)
	}
}

// isReachedByName is false for the members that shape a class or that code uses without naming them.
// A constructor has the name of its class, which is mentioned.
func (d *decl) isReachedByName() bool {
	return !d.isOperator() && (d.owner != "" || d.isMember && (d.kind == function && !d.has(isVirtual) || d.kind == alias && len(d.names) == 1))
}

func (r *reach) follow(m mentions) {
	for _, name := range m.members {
		if !r.mentioned[name] {
			r.mentioned[name] = true
			for _, d := range r.onMention[name] {
				r.keep(d)
			}
		}
	}
	for _, u := range m.uses {
		anywhere := use{u.name, scope{namespace: u.space.namespace}, u.form}
		if last, done := r.looked[anywhere]; !done || u.space.at >= last.until || u.space.at > last.at && u.space.nominatesSince(last.at) {
			r.looked[anywhere] = span{u.space.at, r.lookUp(u)}
		}
	}
}

// lookUp offers what a name may stand for. It returns the position of the first declaration that came too late to be found.
func (r *reach) lookUp(l use) (until int) {
	var searched, declaredIn []*namespace
	until = math.MaxInt
	first, hasTemplate := true, false
	for d := range r.unit.named(l.name) {
		if searched == nil {
			searched = l.searched()
		}
		// What comes later still counts in a namespace that had the name: it may be a definition or a specialisation.
		found := slices.Contains(declaredIn, d.scope.namespace)
		if !found && slices.Contains(searched, d.scope.namespace) {
			if found = d.scope.at <= l.space.at; found {
				declaredIn = append(declaredIn, d.scope.namespace)
			} else {
				until = min(until, d.scope.at)
			}
		}
		hasTemplate = hasTemplate || found && d.kind == function && d.has(isTemplate)
		switch {
		case l.form&asScope != 0 && (d.kind == function || d.kind == variable) && d.owner == "":
		case !found:
			if d.kind == function && d.owner == "" && l.form&qualified == 0 && l.form&(called|withArguments) != 0 {
				r.offerByArguments(d)
			}
		case d.owner != "" || d.has(isSpecialization):
			r.offer(candidate{d, r.unit.needsOf(d)})
		case d.kind != function:
			r.keep(d)
		case first && (l.form&qualified != 0 || l.form&withArguments != 0 && d.has(isTemplate)):
			// Such a name must be declared, even where no overload can apply.
			first = false
			r.keep(d)
		case d.isHostOnly() && (l.form == 0 || !d.has(isTemplate) && (l.form&withArguments != 0 || hasTemplate)):
			// Mostly the name is something else's, such as a local variable's, or a template will take the call.
			r.offer(candidate{d, r.unit.needsOf(d)})
		default:
			r.offer(candidate{d, r.unit.deducedNeedsOf(d)})
		}
	}
	return until
}

// offerByArguments offers an operator, or a function that only the namespace of an argument's type could supply.
func (r *reach) offerByArguments(d *decl) {
	if !r.hasTypes[d.scope.namespace] {
		r.onSpace[d.scope.namespace] = append(r.onSpace[d.scope.namespace], d)
		return
	}
	if d.kind == imported {
		r.kept[d] = whole
		r.noteTypesIn(d.from)
		return
	}
	needs := r.unit.needsOf(d)
	if d.isHostOnly() && (len(needs) == 0 || !d.isOperator()) { // Device code could only ask whether it exists.
		return
	}
	if d.kind == function && !d.isHostOnly() && len(needs) > 1 {
		// One operand of its class is enough, as the others may be converted.
		var either need
		needs = lists.Without(needs, func(n need) bool {
			either.oneOf = append(either.oneOf, n.oneOf...)
			return !n.deduced
		})

		needs = append(needs, either)
	}
	r.offer(candidate{d, needs})
}

func (r *reach) offer(c candidate) {
	for _, n := range c.needs {
		if !slices.ContainsFunc(n.oneOf, func(t scopedName) bool { return r.types[t] }) {
			for _, t := range n.oneOf {
				r.onType[t] = append(r.onType[t], c)
			}
			return
		}
	}
	r.keepIfMentioned(c.decl)
}

func (r *reach) noteType(t scopedName) {
	if r.types[t] {
		return
	}
	r.types[t] = true
	for _, c := range r.onType[t] {
		r.offer(c)
	}
	r.noteTypesIn(t.space)
}

// noteTypesIn makes the operators count that code in a namespace can see.
func (r *reach) noteTypesIn(space *namespace) {
	if r.hasTypes[space] {
		return
	}
	for _, n := range (scope{space, len(r.unit.decls)}).searched(false) {
		if !r.hasTypes[n] {
			r.hasTypes[n] = true
			for _, d := range r.onSpace[n] {
				r.offerByArguments(d)
			}
		}
	}
}
