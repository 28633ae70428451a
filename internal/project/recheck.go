package project

import (
	"slices"
	"strings"
)

// includesMoved reports whether an edit has changed which sources are fragments, or which roots a guess needs.
func (p *Project) includesMoved(changed []string) bool {
	if len(p.optional)+len(p.inferred) == 0 {
		return false
	}
	reached := map[string]bool{}
	for _, path := range changed {
		names := p.graph.Affected(path)
		for _, name := range names {
			reached[name] = true
			p.graph.MarkStale(name) // What the compiler read before the edit says nothing of a new include.
		}
		if by, ok := p.optional[path]; ok && (by != "") != (p.includers(path) != nil) {
			return true // It has gained or lost its main.
		}
		if slices.ContainsFunc(p.representatives(names), p.gainedInclude) {
			return true
		}
	}
	return len(reached) > 0 && (p.lostInclude(reached) || p.gainedSpecific(reached))
}

// representatives picks one kernel of each kind, as those of a kind resolve a file's includes alike.
// It keeps the save of a hub header from tracing a thousand kernels.
func (p *Project) representatives(names []string) (picked []*Kernel) {
	type kind struct {
		search         string
		test, inferred bool
	}
	seen := map[kind]bool{}
	for _, name := range names {
		k := p.byName[name]
		if k == nil {
			continue
		}
		var search strings.Builder
		for _, folder := range slices.Concat(k.Job.Search.Quote, k.Job.Search.Angle) {
			search.WriteString(folder.Path + "\x00")
		}
		if key := (kind{search.String(), isTest(k.Source), p.inferred[name] != nil}); !seen[key] {
			seen[key], picked = true, append(picked, k)
		}
	}
	return picked
}

// gainedInclude looks for a new include that needs a root, or that makes a fragment.
func (p *Project) gainedInclude(k *Kernel) bool {
	if g := p.inferred[k.Name]; g != nil {
		for _, missing := range p.graph.Unresolved(k.Name) {
			if inferable(missing) && !slices.Contains(g.unresolved, missing.Name) {
				return true
			}
		}
	}
	read, _ := p.graph.Files(k.Name)
	return slices.ContainsFunc(read, func(path string) bool {
		by, ok := p.optional[path]
		return ok && by == "" && path != k.Job.Source && p.includers(path) != nil
	})
}

// lostInclude looks for a kernel that no longer reads its fragment, or the header that it was given a root for.
func (p *Project) lostInclude(reached map[string]bool) bool {
	readers := map[string][]string{}
	reads := func(name, path string) bool {
		if readers[path] == nil {
			readers[path] = p.graph.Affected(path)
		}
		_, found := slices.BinarySearch(readers[path], name)
		return found
	}
	for source, by := range p.optional {
		if reached[by] && !reads(by, source) {
			return true
		}
	}
	for name := range reached {
		if g := p.inferred[name]; g != nil && slices.ContainsFunc(g.needs, func(n need) bool { return !reads(name, n.header()) }) {
			return true
		}
	}
	return false
}
