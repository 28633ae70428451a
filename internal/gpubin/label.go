package gpubin

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// maxLabel is the length up to which a full name is easier to read than a shortened one.
const maxLabel = 72

// Labeler shortens the names of some functions so that they can still be told apart.
type Labeler map[string][]term // by the name before the template arguments

// NewLabeler takes the functions of some deltas, as they are and as they were.
func NewLabeler(deltas []model.Delta) Labeler {
	l := Labeler{}
	for _, d := range deltas {
		l.Add(d.Name)
		if d.Before != nil {
			l.Add(d.Before.Name)
		}
	}
	return l
}

// Add makes a demangled name one of those to tell apart.
func (l Labeler) Add(name string) {
	if t := parseName(name); !slices.ContainsFunc(l[t.head], func(peer term) bool { return peer.text == t.text }) {
		l[t.head] = append(l[t.head], t)
	}
}

// Label gives a short name whole. Of a long one it keeps the arguments that differ among the instances of its
// template: "gemm<…, Shape<…, 128, …>, …>".
func (l Labeler) Label(name string) string {
	if len(name) <= maxLabel {
		return name
	}
	return l.Brief(name)
}

// Pair labels a function that may have had another name: "tile<4>(float*) → tile<8>(float*)".
func (l Labeler) Pair(before, after string) string {
	if before == after || before == "" {
		return l.Label(after)
	}
	return l.Label(before) + " → " + l.Label(after)
}

// Brief is the name without scope, and with only the arguments that differ. It has none if there is one instance.
func (l Labeler) Brief(name string) string {
	t := parseName(name)
	if peers := l[t.head]; len(peers) > 1 {
		label, _ := t.contrast(peers, true)
		return label
	}
	return model.Clip(unscoped(t.head), maxShortName)
}

// term is a name or a template argument. One of the form HEAD<ARGS>... or HEAD(ARGS) has args.
type term struct {
	text, head string
	args       []term
	brackets   string
}

// parseName reads a function's template arguments, or else its parameters.
func parseName(name string) term {
	name = strings.ReplaceAll(strings.TrimPrefix(name, "void "), "(anonymous namespace)::", "")
	t := parseTerm(name, 0)
	t.text = name
	return t
}

// maxNesting bounds the work on a name, which is quadratic in its depth.
const maxNesting = 32

func parseTerm(text string, nesting int) term {
	t := term{text: text, head: text}
	open := strings.IndexAny(text, "<(")
	if open <= 0 || nesting > maxNesting {
		return t
	}
	depth, from := 0, open+1
	for i := open; i < len(text); i++ {
		switch text[i] {
		case '<', '(', '{':
			depth++
		case '>', ')', '}':
			depth--
		}
		if depth == 0 || depth == 1 && text[i] == ',' {
			t.args, from = append(t.args, parseTerm(strings.TrimSpace(text[from:i]), nesting+1)), i+1
		}
		if depth == 0 {
			t.head, t.brackets = text[:open], text[open:open+1]+text[i:i+1]
			return t
		}
	}
	return term{text: text, head: text}
}

// contrast words t by what sets it apart from its peers, which include it. Below the top, a template that only
// wraps another is left out, since libraries nest them deeply; leaf reports a term that has no template left in it.
func (t term) contrast(peers []term, top bool) (label string, leaf bool) {
	alike := func(p term) bool { return p.head == t.head && len(p.args) == len(t.args) }
	if peers = lists.Keep(peers, alike); len(t.args) == 0 || len(peers) == 1 {
		return model.Clip(unscoped(t.text), maxLabel), len(t.args) == 0
	}
	var parts, shown []string
	leaves := false
	for i, arg := range t.args {
		column := make([]term, len(peers))
		for j, p := range peers {
			column[j] = p.args[i]
		}
		part := "…"
		if slices.ContainsFunc(column, func(other term) bool { return other.text != arg.text }) {
			part, leaf = arg.contrast(column, false)
			if !leaf && slices.Contains(shown, part) { // Libraries repeat a tile's shape in many arguments.
				part = "…"
			} else {
				shown, leaves = append(shown, part), leaves || leaf
			}
		}
		parts = append(parts, part)
	}
	if !top && !leaves && len(shown) > 0 {
		return strings.Join(shown, ", …, "), false
	} else if len(shown) == 0 { // They differ after the arguments.
		return model.Clip(unscoped(t.text), maxLabel), false
	}
	parts = slices.CompactFunc(parts, func(a, b string) bool { return a == "…" && b == "…" })
	return unscoped(t.head) + t.brackets[:1] + strings.Join(parts, ", ") + t.brackets[1:], false
}

// unscoped drops the namespaces that come before any argument.
func unscoped(name string) string {
	head := name[:strings.IndexAny(name+"<", "<(")]
	if i := strings.LastIndex(head, "::"); i >= 0 {
		return name[i+2:]
	}
	return name
}
