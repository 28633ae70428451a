package syntax

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Branch is what stands between one conditional directive and the next of its group.
type Branch struct {
	Parent   *Branch
	Previous *Branch // in the same group
	Head     int     // the unit of its directive
	Last     int     // the unit of the directive that ends it
}

// Group lists the branches from the #if up to b.
func (b *Branch) Group() []*Branch {
	if b.Previous == nil {
		return []*Branch{b}
	}
	return append(b.Previous.Group(), b)
}

// nest links each unit to the branch that it is in. A conditional directive is outside its own group.
func (t *File) nest() {
	var open *Branch
	for i := range t.Units {
		u, role := &t.Units[i], cpp.RoleOf(t.Units[i].Directive)
		var closed *Branch
		if open != nil && (role == cpp.NextBranch || role == cpp.ClosesGroup) {
			closed, open = open, open.Parent
			closed.Last = i
		}
		u.Branch = open
		if role == cpp.OpensGroup || role == cpp.NextBranch && closed != nil {
			open = &Branch{Parent: open, Previous: closed, Head: i, Last: len(t.Units)}
			u.Opens = open
		}
	}
}

// LastOf returns the last branch of b's group.
func (t *File) LastOf(b *Branch) *Branch {
	for b.Last < len(t.Units) && t.Units[b.Last].Opens != nil {
		b = t.Units[b.Last].Opens
	}
	return b
}

// Tested lists the macros in the conditions that decide whether a branch is taken.
func (t *File) Tested(b *Branch) (names []string) {
	for _, b := range b.Group() {
		u := t.Units[b.Head]
		for i := u.First + 2; i < u.End; i++ {
			switch name := t.Tokens[i].Text(); {
			case strings.HasPrefix(name, "__has_") || strings.HasPrefix(name, "__is_"):
				for i+1 < u.End && !t.Tokens[i].Is(")") { // Its operand is no macro.
					i++
				}
			case t.Tokens[i].Kind == cpp.Identifier && !slices.Contains([]string{"defined", "true", "false", "and", "or", "not"}, name):
				names = lists.AppendNew(names, name)
			}
		}
	}
	return names
}

// Guard returns the macro of the include guard that a branch is, or "".
func (t *File) Guard(b *Branch) string {
	names := t.Tested(b)
	if b.Parent != nil || b.Previous != nil || b.Head > 1 || len(names) != 1 || b.Last != len(t.Units)-1 || t.Macro(&t.Units[b.Head+1]) != names[0] {
		return ""
	}
	return names[0]
}
