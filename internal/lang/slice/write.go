package slice

import (
	"slices"
	"strings"
)

// writer writes the declarations that a reach keeps, each at its line of its file.
type writer struct {
	strings.Builder
	*reach
	block     *block
	opened    map[string]bool     // by the names of blocks
	operators map[scopedName]bool // those written so far
}

// text is the slice as preprocessed source.
func (r *reach) text() string {
	w := writer{reach: r, opened: map[string]bool{}, operators: map[scopedName]bool{}}
	for _, d := range r.unit.decls {
		switch {
		case d.text[0] == '#' && d.kind == always:
			w.WriteString(d.text + "\n")
		case d.kind == imported && d.isOperator() && !w.operators[scopedName{d.from, d.name()}]: // It would name nothing.
		case d.kind == always, r.kept[d] != dropped, d.kind == alias && strings.HasPrefix(d.text, "namespace"):
			if d.isOperator() {
				w.operators[d.scopedName()] = true
			}
			w.enter(d.block)
			w.WriteString(d.place.marker())
			w.decl(d)
			w.WriteByte('\n')
		case !w.opened[d.block.name]: // Each namespace exists from where it did, as "using namespace" may name it.
			w.enter(d.block)
		}
	}
	w.enter(nil)
	return w.String()
}

// enter closes and opens blocks until the text is in b.
func (w *writer) enter(b *block) {
	if b == w.block || b != nil && w.block != nil && b.name == w.block.name {
		return
	}
	chain := func(b *block) (all []*block) {
		for ; b != nil && b.parent != nil; b = b.parent {
			all = append(all, b)
		}
		slices.Reverse(all)
		return all
	}
	from, to := chain(w.block), chain(b)
	for len(from) > 0 && len(to) > 0 && from[0].name == to[0].name {
		from, to = from[1:], to[1:]
	}
	w.WriteString(strings.Repeat("}\n", len(from)))
	for _, inner := range to {
		w.opened[inner.name] = true
		w.copy(inner.head, true)
		w.WriteByte('\n')
	}
	w.block = b
}

func (w *writer) decl(d *decl) {
	extent := w.kept[d]
	switch {
	case d.isMember && extent == dropped:
		w.copy(d.text, false)
	case d.body > 0 && extent == headOnly:
		w.copy(d.text[:d.body], true)
		w.WriteByte(';')
		if d.isMember {
			w.copy(d.text[d.body:], false)
		}
	case d.kind == class && d.body > 0:
		at := 0
		for _, m := range d.details().members {
			w.copy(d.text[at:m.at], true)
			w.decl(m.decl)
			at = m.at + len(m.text)
		}
		w.copy(d.text[at:], true)
	default:
		w.copy(d.text, true)
	}
}

// copy writes a text without what only -dD and -dI print. Without code, it only keeps the count of lines.
func (w *writer) copy(text string, code bool) {
	for line := range strings.Lines(text) {
		isDirective := line[0] == '#'
		if isDirective {
			if m, ok := parseMarker(strings.TrimSuffix(line, "\n")); ok {
				w.WriteString(m.marker()) // Without its flags, as the includes no longer nest.
				continue
			}
		}
		if code && (!isDirective || strings.HasPrefix(line, "#pragma")) {
			w.WriteString(line)
		} else if line[len(line)-1] == '\n' {
			w.WriteByte('\n')
		}
	}
}
