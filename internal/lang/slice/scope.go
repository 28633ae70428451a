package slice

import "slices"

// namespace is one as name lookup sees it. An inline or unnamed namespace is the same as the one around it.
type namespace struct {
	parent    *namespace
	children  map[string]scope // with aliases
	nominates []scope          // by "using namespace"
}

// scope is a namespace at one point of the text, which counts in declarations. Code sees only the namespaces before it.
type scope struct {
	*namespace
	at int
}

// block is one opening of a namespace, or of extern "C".
type block struct {
	parent *block
	head   string // up to its brace
	space  *namespace
	// name tells it from the blocks that open something else.
	name string
}

// open returns the block that a head opens inside b.
func (b *block) open(head tokens, text string, at int) *block {
	inner := &block{parent: b, head: text, space: b.space, name: b.name + "{"}
	for i := 0; i < len(head)-1; i = head.next(i) {
		name := head[i].text
		if head.is(i, "extern") {
			inner.name += head[i+1].text
		}
		if !head.isName(i) || isKeyword(name) || head.takesParentheses(i) {
			continue
		}
		child := inner.space.children[name].namespace
		if child == nil && (head.is(i-1, "inline") || head.is(i-2, "inline")) {
			child = inner.space
		} else if child == nil {
			child = &namespace{parent: inner.space}
		}
		scope{inner.space, at}.add(name, child)
		inner.space, inner.name = child, inner.name+name+" "
	}
	return inner
}

func (s scope) add(name string, child *namespace) {
	if s.children == nil {
		s.children = map[string]scope{}
	}
	if known := s.children[name]; known.namespace != child || known.at > s.at {
		s.children[name] = scope{child, s.at}
	}
}

// note takes in a using-directive or a namespace alias whose "namespace" is token i, if there is one.
func (s scope) note(t tokens, i int) {
	target := func(from int) *namespace {
		name := (&describer{tokens: t, decl: &decl{}}).path(from)
		if space, rest := s.resolve(name.absolute, append(name.parts, "")); len(rest) == 1 {
			return space.namespace
		}
		return nil
	}
	switch {
	case !t.is(i, "namespace"):
	case t.is(i-1, "using"):
		space := target(i + 1)
		if space != nil && !slices.ContainsFunc(s.nominates, func(n scope) bool { return n.namespace == space && n.at <= s.at }) {
			s.nominates = append(s.nominates, scope{space, s.at})
		}
	case t.is(i+2, "="):
		if space := target(i + 3); space != nil {
			s.add(t[i+1].text, space)
		}
	}
}

// withNominated adds the namespace to a list, with all whose names it shows.
func (s scope) withNominated(list []*namespace) []*namespace {
	if slices.Contains(list, s.namespace) {
		return list
	}
	list = append(list, s.namespace)
	for _, other := range s.nominates {
		if other.at <= s.at {
			list = scope{other.namespace, s.at}.withNominated(list)
		}
	}
	return list
}

// searched lists the namespaces in which a name is looked up: after this one as its qualifier, or else by code in it.
func (s scope) searched(isQualified bool) []*namespace {
	list := s.withNominated(nil)
	for n := s.parent; n != nil && !isQualified; n = n.parent {
		list = scope{n, s.at}.withNominated(list)
	}
	return list
}

// resolve follows those qualifiers of a name that are namespaces, and returns the rest of the name.
// It returns s with the whole name if that has none.
func (s scope) resolve(absolute bool, parts []string) (space scope, rest []string) {
	for absolute && s.parent != nil {
		s.namespace = s.parent
	}
	for isQualified := false; len(parts) > 1; isQualified = true {
		among := slices.DeleteFunc(s.searched(isQualified), func(n *namespace) bool {
			child, found := n.children[parts[0]]
			return !found || child.at > s.at
		})
		if len(among) == 0 {
			break
		}
		nearest := slices.MinFunc(among, func(a, b *namespace) int { return s.distanceTo(a) - s.distanceTo(b) })
		s.namespace, parts = nearest.children[parts[0]].namespace, parts[1:]
	}
	return s, parts
}

// distanceTo counts the steps outward to a namespace that holds both. That is where "using namespace" shows the other's names.
func (n *namespace) distanceTo(other *namespace) (steps int) {
	for ; n != nil; n, steps = n.parent, steps+1 {
		for around := other; around != nil; around = around.parent {
			if around == n {
				return steps
			}
		}
	}
	return steps
}

// nominatesSince reports whether code sees more namespaces here than it did at an earlier position.
func (s scope) nominatesSince(at int) bool {
	return len(s.searched(false)) > len(scope{s.namespace, at}.searched(false))
}
