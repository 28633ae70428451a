package audit

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// slot is where a binary has a function.
type slot struct{ symbol, arch string }

// functions indexes a binary.
type functions map[slot]model.Function

func functionsOf(code *gpubin.Binary) functions {
	index := functions{}
	for _, f := range code.Parts() {
		index[slot{f.Symbol, f.Arch}] = f
	}
	return index
}

// comparison sets a file's code against today's builds of the kernels that it may hold.
type comparison struct {
	file  *gpubin.Binary
	index functions
	archs map[string]bool
	// today holds every function of those builds, since one variant's past may be another's present.
	today map[definition]bool
	// exactMatches are those of the builds that have just the file's functions.
	exactMatches []*gpubin.Binary
}

type definition struct {
	slot
	hash digest.Sum
}

func newComparison(file *gpubin.Binary) *comparison {
	c := &comparison{file: file, index: functionsOf(file), archs: map[string]bool{}, today: map[definition]bool{}}
	for _, f := range file.Parts() {
		c.archs[f.Arch] = true
	}
	return c
}

func (c *comparison) addToday(code *gpubin.Binary) {
	for _, f := range code.Parts() {
		c.today[definition{slot{f.Symbol, f.Arch}, f.Hash}] = true
	}
	if n := c.fit(code); n.whole() && c.within(code) || gpubin.Equal(code, c.file) {
		c.exactMatches = append(c.exactMatches, code)
	}
}

// within reports whether a build has every entry point of the file.
func (c *comparison) within(code *gpubin.Binary) bool {
	index := functionsOf(code)
	return !slices.ContainsFunc(c.file.Functions, func(f model.Function) bool { return !f.Has(index[slot{f.Symbol, f.Arch}].Hash) })
}

// fit counts a build's functions, for the file's targets, by how the file has them.
type fit struct{ same, other, missing int }

func (c *comparison) fit(code *gpubin.Binary) (n fit) {
	for _, f := range code.Parts() {
		switch theirs, has := c.index[slot{f.Symbol, f.Arch}]; {
		case has && theirs.Has(f.Hash):
			n.same++
		case has:
			n.other++
		case c.archs[f.Arch]:
			n.missing++
		}
	}
	return n
}

func (n fit) agrees() bool { return n.same > 0 && n.other == 0 }

func (n fit) whole() bool { return n.agrees() && n.missing == 0 }

// outdated reports whether the file has the code of old where now differs, and names a function that shows it.
func (c *comparison) outdated(old, now *gpubin.Binary) (function string, is bool) {
	if old == nil || gpubin.Equal(old, now) || slices.ContainsFunc(c.exactMatches, func(match *gpubin.Binary) bool { return !gpubin.Equal(match, now) }) {
		return "", false
	}
	if len(c.file.Functions) > 0 && c.fit(now) == (fit{}) && len(now.Functions) > 0 { // now is for another target
		return "", false
	}
	current := functionsOf(now)
	for _, f := range old.Parts() {
		at := slot{f.Symbol, f.Arch}
		theirs, has := c.index[at]
		if _, stays := current[at]; has && stays && theirs.Has(f.Hash) && !c.today[definition{at, f.Hash}] {
			return gpubin.ShortName(f), true
		}
	}
	// A function that is gone may have moved to another source of a library, so only a whole match shows that.
	gained := c.fit(old).whole() && c.fit(now).missing > 0
	sameTargets := !slices.ContainsFunc(now.Functions, func(f model.Function) bool { return len(c.archs) > 0 && !c.archs[f.Arch] })
	return "", gained || gpubin.Equal(c.file, old) && sameTargets
}

// explained reports whether all the functions that the file shares with a kernel belong to kernels that have an assessment.
func (t *target) explained(k *kernelHistory, assessments map[*kernelHistory]*assessment) bool {
	if t.code == nil || k.lastCode() == nil || len(k.lastCode().Unread) > 0 || len(assessments) == 0 {
		return false
	}
	taken := map[string]bool{}
	for other := range assessments {
		for _, f := range other.lastCode().Functions {
			taken[f.Symbol] = true
		}
	}
	return !slices.ContainsFunc(k.lastCode().Functions, func(f model.Function) bool { return t.hasSymbol(f) && !taken[f.Symbol] })
}
