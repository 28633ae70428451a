package project

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// includers returns the kernels whose including source makes it a fragment.
func (p *Project) includers(source string) (includers []*Kernel) {
	own := p.relative(source)
	for _, name := range p.graph.Affected(source) {
		if k := p.byName[name]; k != nil && k.Source != own && !isTest(k.Source) {
			includers = append(includers, k)
		}
	}
	// Two names of one file do not include each other.
	if len(includers) > 0 {
		target, _ := os.Stat(source)
		includers = slices.DeleteFunc(includers, func(k *Kernel) bool {
			other, _ := os.Stat(k.Job.Source)
			return os.SameFile(target, other)
		})
	}
	if len(includers) == 0 || p.graph.HasMain(source) {
		return nil
	}
	return includers
}

// isTest goes by the usual names. A test includes the kernel that it tests, which stays a kernel.
func isTest(source string) bool {
	if filepath.IsAbs(source) {
		source = filepath.Base(source)
	}
	for word := range strings.FieldsFuncSeq(source, func(c rune) bool { return strings.ContainsRune("/_-.", c) }) {
		if slices.Contains([]string{"test", "tests", "testing", "unittest", "unittests"}, strings.ToLower(word)) {
			return true
		}
	}
	return false
}

// dropFragments takes out the discovered sources that a kernel includes.
func (l *loader) dropFragments() {
	included := map[string][]*Kernel{}
	for source := range l.optional {
		if includers := l.includers(source); includers != nil {
			included[l.relative(source)] = includers
		}
	}
	// Outermost first, so that of sources that only include each other, one stays a kernel.
	order := slices.SortedFunc(maps.Keys(included), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(included[a]), len(included[b])), cmp.Compare(a, b))
	})
	isFragment := func(source string) bool { return included[source] != nil }
	for _, source := range order {
		i := slices.IndexFunc(included[source], func(by *Kernel) bool { return !isFragment(by.Source) })
		if i < 0 {
			delete(included, source)
			continue
		}
		l.Fragments = append(l.Fragments, model.Fragment{Source: source, IncludedBy: included[source][i].Source})
		l.optional[filepath.Join(l.Root, source)] = included[source][i].Name
	}
	slices.SortFunc(l.Fragments, func(a, b model.Fragment) int { return cmp.Compare(a.Source, b.Source) })
	l.LeftOut = slices.DeleteFunc(l.LeftOut, isFragment)
	l.guesses = slices.DeleteFunc(l.guesses, func(g *guess) bool { return isFragment(l.relative(g.source)) })
	l.Kernels = slices.DeleteFunc(l.Kernels, func(k *Kernel) bool { return isFragment(k.Source) })
}
