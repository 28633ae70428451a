package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// Past is a kernel's good builds.
type Past struct{ Builds []*Build } // oldest first

// Build is a good build with its code.
type Build struct {
	model.Build
	Code       *gpubin.Binary // nil if it is lost
	Marks      []string
	IsBaseline bool
}

// Newest lists the builds, newest first. p may be nil.
func (p *Past) Newest() []*Build {
	if p == nil {
		return nil
	}
	return reversed(p.Builds)
}

// Label names a build in a menu.
func (b *Build) Label(p *Page) string {
	label := fmt.Sprintf("build %d, %s", b.Number, p.Clock(b.Time))
	if tags := b.Tags(); len(tags) > 0 {
		label += " (" + strings.Join(tags, ", ") + ")"
	}
	return label
}

// Tags are the names that the user gave a build.
func (b *Build) Tags() []string {
	if b.IsBaseline {
		return append([]string{"baseline"}, b.Marks...)
	}
	return b.Marks
}

// BaselineAction makes a build its kernel's baseline, or stops it being that.
func (b *Build) BaselineAction(kernel string) Action {
	if b.IsBaseline {
		return Action{"Clear the baseline", "flag", Path("/api/baseline").OfKernel(kernel).String(), true}
	}
	return Action{"Mark as the baseline", "flag", Path("/api/baseline").OfKernel(kernel).WithNumber("build", b.Number).String(), false}
}

// Pair is two builds to compare. To is nil if there is none, and From if there is only one.
type Pair struct {
	From, To *Build
	// Chosen says that the address names a build, and Missing is one that it names and kdev no longer has.
	Chosen  bool
	Missing string
}

// Choose returns the builds that an address names. By default, those are the latest, and the baseline or else the one before it.
func (p *Past) Choose(a Address, toKey string) (pair Pair) {
	all := p.Newest()
	find := func(matches func(*Build) bool) *Build {
		if i := slices.IndexFunc(all, matches); i >= 0 {
			return all[i]
		}
		return nil
	}
	named := func(key string, otherwise func(*Build) bool) *Build {
		if !a.Query.Has(key) {
			return find(otherwise)
		}
		b := find(func(b *Build) bool { return b.Number == a.Number(key) })
		pair.Chosen = true
		if b == nil && p != nil {
			pair.Missing = a.Query.Get(key)
		}
		return b
	}
	to := named(toKey, func(*Build) bool { return true })
	if to == nil {
		return pair
	}
	from := named("from", func(b *Build) bool { return b.IsBaseline && b != to })
	if pair.Missing == "" {
		pair.To, pair.From = to, cmp.Or(from, find(func(b *Build) bool { return b.Number < to.Number }))
	}
	return pair
}

// Functions compares the functions of the two builds. With only one, none is marked as a change.
func (p Pair) Functions() []model.Delta {
	switch {
	case p.To == nil || p.To.Code == nil:
		return nil
	case !p.Comparable():
		return model.Unchanged(gpubin.Compare(nil, p.To.Code))
	}
	return gpubin.Compare(p.From.Code, p.To.Code)
}

// Comparable reports whether the code of both builds is known.
func (p Pair) Comparable() bool { return p.From != nil && p.From.Code != nil && p.To.Code != nil }

func (p Pair) String() string {
	switch {
	case p.To == nil:
		return ""
	case !p.Comparable():
		return fmt.Sprint("build ", p.To.Number)
	}
	return fmt.Sprintf("build %d → %d", p.From.Number, p.To.Number)
}
