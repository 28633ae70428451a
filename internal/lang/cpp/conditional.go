package cpp

// Truth is a condition as far as a reader that expands no macros can tell. The order makes "and" a minimum.
type Truth uint8

// The truths.
const (
	No Truth = iota
	Maybe
	Yes
)

// Not negates a truth.
func (t Truth) Not() Truth { return Yes - t }

// TruthOf converts what is certain.
func TruthOf(b bool) Truth {
	if b {
		return Yes
	}
	return No
}

// Role is what a directive does to the nesting of conditionals.
type Role uint8

// The roles.
const (
	Unconditional Role = iota
	OpensGroup         // #if, #ifdef, #ifndef
	NextBranch         // #elif and its kin, #else
	ClosesGroup        // #endif
)

// RoleOf takes a directive's name, without the #.
func RoleOf(directive string) Role {
	switch directive {
	case "if", "ifdef", "ifndef":
		return OpensGroup
	case "elif", "elifdef", "elifndef", "else":
		return NextBranch
	case "endif":
		return ClosesGroup
	}
	return Unconditional
}

// Conditionals follows the open #if groups of a source. The zero value is outside any.
type Conditionals struct{ open []group }

type group struct {
	outer, active Truth
	taken         Truth // whether an earlier branch was
}

// Depth counts the open groups.
func (c *Conditionals) Depth() int { return len(c.open) }

// Active says whether the preprocessor reads the lines that come next.
func (c *Conditionals) Active() Truth {
	if len(c.open) == 0 {
		return Yes
	}
	return c.open[len(c.open)-1].active
}

// Step takes the next directive, and ignores one that is no conditional or has no #if.
// holds evaluates its condition. It is called only where that matters, and nil stands for Maybe.
func (c *Conditionals) Step(directive string, holds func() Truth) {
	role := RoleOf(directive)
	if role == OpensGroup {
		c.open = append(c.open, group{outer: c.Active()})
	}
	if role == Unconditional || len(c.open) == 0 {
		return
	}
	if role == ClosesGroup {
		c.open = c.open[:len(c.open)-1]
		return
	}
	g := &c.open[len(c.open)-1]
	g.active = min(g.outer, g.taken.Not())
	condition := Maybe
	if directive == "else" {
		condition = Yes
	} else if g.active != No && holds != nil {
		condition = holds()
	}
	g.active, g.taken = min(g.active, condition), max(g.taken, condition)
}
