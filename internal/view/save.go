package view

import (
	"cmp"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
)

// SaveStatus is what a save did, in a word or two.
func (p *Page) SaveStatus(s *model.Save) Status {
	switch {
	case s.Effect == model.Broke:
		return Status{Bad, "failed"}
	case s.Stage == model.Working && p.Paused && p.Counts[model.Compiling] == 0:
		return Status{Mark(model.Queued), "paused"}
	case s.Stage == model.Working:
		return Status{Working, "building"}
	case s.Effect == model.Undecided, len(s.Files) == 0 && s.Left > 0:
		return Status{Warning, "incomplete"}
	case len(s.Files) == 0:
		return Status{Good, "up to date"}
	case s.Effect == model.ChangedCode:
		return Status{Good, "code changed"}
	}
	return Status{Same, "no effect"}
}

// Figure is a count with its noun.
type Figure struct {
	N    int
	Noun string
}

// Figures counts a save's kernels by what came of them.
func Figures(s *model.Save) []Figure {
	return slices.DeleteFunc([]Figure{
		{s.Failures, "failed"}, {s.Compiles, "compiled"}, {s.Cutoffs, "cut off"}, {s.Hits, "from the cache"}, {s.Left, "not built"}, {s.Pending, "to go"},
	}, func(f Figure) bool { return f.N == 0 })
}

// Change is a function that a save changed.
type Change struct {
	Kernel string
	model.Delta
}

// Address is that of its assembly diff.
func (c Change) Address() Address {
	return KernelPath.OfKernel(c.Kernel).With("function", listingName(c.Symbol, c.Arch))
}

// Changes lists the functions that a save changed, those whose resources moved first.
func Changes(s *model.Save) []Change {
	if s.Number == 0 {
		return nil // At the start, every function is new.
	}
	var all []Change
	for _, k := range s.Kernels {
		for _, d := range k.Changes {
			all = append(all, Change{k.Name, d})
		}
	}
	moved := func(c Change, of Resource) bool { return of.Measure(c.Delta).Trend != Steady }
	slices.SortStableFunc(all, func(a, b Change) int {
		return cmp.Or(trueFirst(moved(a, Spills), moved(b, Spills)), trueFirst(moved(a, RegisterCount), moved(b, RegisterCount)))
	})
	return all
}

// Delivery says whether the program has the code that a save changed. Its Text is "" if the save changed none.
func (p *Page) Delivery(s *model.Save) Status {
	if s.Effect != model.ChangedCode || len(s.Files) == 0 || s.Pending > 0 {
		return Status{}
	}
	reached := map[string]bool{}
	var published []string
	for _, r := range s.Kernels {
		reached[r.Name] = true
		if k := p.Kernel(r.Name); k != nil && k.Published != "" {
			published = append(published, k.Published)
		}
	}
	found := map[model.AuditVerdict][]string{}
	for _, f := range p.Findings {
		if reached[f.Kernel] {
			found[f.Verdict] = append(found[f.Verdict], f.Path)
		}
	}
	switch {
	case found[model.AuditStale] != nil:
		return Status{Warning, "Your program does not have it: it loads the old " + model.Some(found[model.AuditStale], 1)}
	case found[model.AuditUnknown] != nil:
		return Status{Unknown, "kdev cannot tell whether your program has it, in " + model.Some(found[model.AuditUnknown], 1)}
	case found[model.AuditWillRebuild] != nil:
		return Status{Info, "Your program will rebuild " + model.Some(found[model.AuditWillRebuild], 1) + " when it next runs"}
	case found[model.AuditCurrent] != nil:
		return Status{Good, "The new code is in what your program loads: " + model.Some(found[model.AuditCurrent], 1)}
	case published != nil:
		return Status{Good, "Published " + model.Some(published, 1)}
	}
	return Status{Unknown, "kdev cannot tell whether your program has the new code: set publish or loads in kdev.toml"}
}

// Problem is the first error, once for all the kernels that have it.
type Problem struct {
	model.Diagnostic
	Kernels []*model.Kernel
	Others  int  // kernels that fail for another reason
	Earlier bool // the last save did not reach it
	Excerpt []Line
}

// FirstProblem returns the error of the most recently reached kernel that has one, or nil.
func FirstProblem(s *model.Snapshot) *Problem {
	broken := slices.DeleteFunc(slices.Clone(s.Kernels), func(k *model.Kernel) bool {
		return k.State != model.Failed && k.Early == "" || model.FirstError(k.Diagnostics) == nil
	})
	if len(broken) == 0 {
		return nil
	}
	slices.SortStableFunc(broken, func(a, b *model.Kernel) int { return cmp.Compare(b.Save, a.Save) })
	first := &Problem{Diagnostic: *model.FirstError(broken[0].Diagnostics), Earlier: s.LastSave() != nil && broken[0].Save < s.LastSave().Number}
	for _, k := range broken {
		// Two compilers word one mistake differently.
		if d := model.FirstError(k.Diagnostics); d.File == first.File && d.Line == first.Line && (d.File != "" || d.Message == first.Message) {
			first.Kernels = append(first.Kernels, k)
		} else {
			first.Others++
		}
	}
	return first
}
