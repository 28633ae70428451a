// Package slice cuts preprocessed CUDA or HIP down to the declarations that some functions reach, so that the
// real compiler gives their code in a fraction of the time.
//
// It is no C++ front end. It follows names through namespaces, and errs toward keeping too much, but it can
// be wrong: a slice may fail to compile, or compile to other code. So nothing may rest on a slice unless the
// same slice of an earlier source gave the code of that source's full build.
//
// Its input is the output of a preprocessor that was run with -dD and -dI.
package slice

import (
	"hash/maphash"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Unit is the outline of a preprocessed source. Units that Edited relates are not safe for concurrent use, even each by one goroutine.
type Unit struct {
	decls []*decl
	// A unit that Edited made shares its first declarations, and their index, with base.
	base   *Unit
	shared int
	index  map[string][]int // into decls: by each name, or by the owner of a member

	// These are set only in a unit that Parse made.
	text   string
	starts []int // of each declaration
}

// Parse outlines a preprocessed source. The unit keeps the text.
func Parse(text string) *Unit {
	u := &Unit{index: map[string][]int{}, text: text}
	u.starts = u.read(text, place{}, &block{space: &namespace{}})
	return u
}

// Text is what Parse was given.
func (u *Unit) Text() string { return u.text }

// Edited is Parse for a later text of the unit's source. It reads and keeps only what follows their common start.
// The unit must be one that Parse made.
func (u *Unit) Edited(text string) *Unit {
	// The token after a declaration can decide where it ends, so the one before the edit is read again too.
	n := sort.SearchInts(u.starts, lists.CommonPrefix(text, u.text)) - 2
	for n >= 0 && u.decls[n].kind == always {
		n--
	}
	if n < 0 {
		return Parse(text)
	}
	edited := &Unit{decls: u.decls[:n:n], base: u, shared: n, index: map[string][]int{}}
	edited.read(strings.Clone(text[u.starts[n]:]), u.decls[n].place, u.decls[n].block)
	return edited
}

// read adds the declarations of a text, and returns where each starts.
func (u *Unit) read(text string, at place, in *block) (starts []int) {
	forced := false // clang takes all functions to be the device's too
	for r := newReader(text, at); !r.atEnd(); {
		for _, p := range r.pragmas {
			if strings.Contains(p.text, "force_cuda_host_device") {
				forced = strings.HasSuffix(p.text, "begin")
			}
			if p.lasts() {
				u.decls, starts = append(u.decls, &decl{text: p.text, sum: maphash.String(seed, p.text), kind: always, block: in, scope: scope{in.space, len(u.decls)}}), append(starts, p.at)
			}
		}
		d, t, start := r.decl(in, scope{in.space, len(u.decls)}, nil)
		switch {
		case t.is(len(t)-1, "{") && t.opensScope():
			d.kind, in = boundary, in.open(t, d.text, d.scope.at)
		case t.is(0, "}") && in.parent != nil:
			d.kind, in = boundary, in.parent
		default:
			describe(d, t, start)
			d.scope.note(t, t.find(0, min(len(t), 2), "namespace"))
		}
		if forced && d.kind != variable {
			d.traits |= onDevice
		}
		names := d.names
		if d.owner != "" {
			names = []string{d.owner}
		} else if d.has(inConstantMemory) {
			names = append(slices.Clip(names), anyConstant)
		} else if d.isOperator() {
			names = []string{anyOperator}
		}
		for _, name := range names {
			u.index[name] = append(u.index[name], len(u.decls))
		}
		u.decls, starts = append(u.decls, d), append(starts, start)
	}
	return starts
}

// The index has two lists under names that no code uses.
const (
	// anyConstant lists the variables in constant memory. Each moves the address of the next, so a slice keeps all.
	anyConstant = "any constant"
	anyOperator = "any operator"
)

// lasts reports whether a pragma between declarations can change the code of those after it.
func (p pragma) lasts() bool {
	return !p.bindsToNext() && !strings.Contains(p.text, "diag") && !strings.Contains(p.text, "system_header")
}

// bindsToNext reports whether a pragma belongs to the declaration after it.
func (p pragma) bindsToNext() bool {
	return strings.Contains(p.text, "nv_exec_check_disable") || strings.Contains(p.text, "hd_warning_disable")
}

// decl reads the next declaration, and returns it with its tokens and its offset. It is not described yet.
func (r *reader) decl(in *block, where scope, parameters []string) (d *decl, t tokens, start int) {
	d, start = &decl{place: r.aheadPlace, block: in, scope: where, parameters: parameters, inherited: len(parameters)}, r.ahead.at
	if i := slices.IndexFunc(r.pragmas, pragma.bindsToNext); i >= 0 {
		d.place.line = max(d.place.line-strings.Count(r.text[r.pragmas[i].at:start], "\n"), 1)
		start = r.pragmas[i].at
	}
	t = r.declaration()
	last := t[len(t)-1]
	d.text, d.sum = r.text[start:last.at+len(last.text)], r.sum.Sum64()
	return d, t, start
}

// named yields the declarations that the index has under a name, in the order of the text.
func (u *Unit) named(name string) iter.Seq[*decl] {
	return func(yield func(*decl) bool) {
		if u.base != nil {
			for _, i := range u.base.index[name] {
				if i < u.shared && !yield(u.decls[i]) {
					return
				}
			}
		}
		for _, i := range u.index[name] {
			if !yield(u.decls[i]) {
				return
			}
		}
	}
}
