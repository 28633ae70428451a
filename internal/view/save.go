package view

import (
	"cmp"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	case s.Stage == model.Superseded && s.Effect == model.Undecided:
		return Status{Absent, "overtaken"}
	case s.Effect == model.Undecided:
		return Status{Warning, "incomplete"}
	case s.Effect == model.ChangedCode && s.Left > 0 && s.Stage != model.Superseded:
		return Status{Warning, "code changed"}
	case s.Effect == model.ChangedCode:
		return Status{Good, "code changed"}
	case s.Effect == model.ChangedHost:
		return Status{Info, "host code changed"}
	case s.Effect == model.Mended:
		return Status{Good, "mended"}
	case len(s.Files) == 0:
		return Status{Good, "up to date"}
	case len(s.Warnings) > 0:
		return Status{Warning, "new warning"}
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
		{s.Failures, "failed"}, {s.Compiles, "compiled"}, {s.Cutoffs, "needed no compile"}, {s.Hits, "from the cache"}, {s.Left, "not built"}, {s.Pending, "to go"},
	}, func(f Figure) bool { return f.N == 0 })
}

// Change is a function that a save changed.
type Change struct {
	model.Delta
	Label string
	In    model.Reached
}

// Address is that of its assembly diff, between the builds before and after that save.
func (c Change) Address() Address {
	a := KernelPath.OfKernel(c.In.Name).With("function", listingName(c.Symbol, c.Arch))
	if c.In.To == 0 { // It is still compiling.
		return a
	}
	return a.WithNumber("from", c.In.From).WithNumber("to", c.In.To)
}

// Changes lists the functions that a save changed, those whose resources moved first.
func Changes(s *model.Save) []Change {
	var all []Change
	var deltas []model.Delta
	for _, k := range s.Kernels {
		deltas = append(deltas, k.Changes...)
	}
	names := namesOf(deltas)
	for _, k := range s.Kernels {
		for _, d := range k.Changes {
			c := Change{d, names.Of(d), k}
			if slices.ContainsFunc(k.Changes, func(other model.Delta) bool { return other.Arch != d.Arch }) {
				c.Label += " [" + d.Arch + "]"
			}
			all = append(all, c)
		}
	}
	moved := func(c Change, of Resource) bool { return of.Measure(c.Delta).Trend != Steady }
	slices.SortStableFunc(all, func(a, b Change) int {
		return cmp.Or(lists.TrueFirst(moved(a, Spills), moved(b, Spills)), lists.TrueFirst(moved(a, RegisterCount), moved(b, RegisterCount)))
	})
	return all
}

// Delivery says whether the program has the code that a save changed. Its Text is "" if the save changed none.
func (p *Page) Delivery(s *model.Save) Status {
	if s.Effect != model.ChangedCode || s.Pending > 0 || !slices.ContainsFunc(s.Kernels, func(r model.Reached) bool { return r.Effect != model.Deleted }) {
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
	case p.observesAny(changedKernels(s)) && found[model.AuditStale] == nil:
		return Status{} // What the process launched says more: see SaveOutcomes.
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
	return Status{Unknown, "kdev cannot tell whether your program has the new code: start it under `kdev run`, or set publish or loads in kdev.toml"}
}

// Problem is the first error, once for all the kernels that have it.
type Problem struct {
	model.Diagnostic
	Kernels []*model.Kernel
	// Elsewhere holds the first errors of those of Kernels that name another line.
	Elsewhere []model.Diagnostic
	Others    int  // kernels that fail for another reason
	Earlier   bool // the last save did not reach it
	Excerpt   []Line
}

// FirstProblem returns the failure of the most recently reached kernel that has one, or nil.
func FirstProblem(s *model.Snapshot) *Problem {
	broken := lists.Keep(s.Kernels, func(k *model.Kernel) bool {
		return k.State == model.Failed || k.Early != "" && model.FirstError(k.Diagnostics) != nil
	})
	if len(broken) == 0 {
		return nil
	}
	slices.SortStableFunc(broken, func(a, b *model.Kernel) int { return cmp.Compare(b.Save, a.Save) })
	first := &Problem{Diagnostic: *broken[0].Failure(), Earlier: s.LastSave() != nil && broken[0].Save < s.LastSave().Number}
	for _, k := range broken {
		// Two compilers word one mistake differently, and put it at different lines.
		switch d := k.Failure(); {
		case d.File != first.File || d.File == "" && d.Message != first.Message || d.Line != first.Line && k.Save != broken[0].Save:
			first.Others++
			continue
		case d.Line != first.Line && !slices.ContainsFunc(first.Elsewhere, func(e model.Diagnostic) bool { return e.Line == d.Line }):
			first.Elsewhere = append(first.Elsewhere, *d)
		}
		first.Kernels = append(first.Kernels, k)
	}
	return first
}
