package model

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Status is the JSON of build, status, wait and GET /api/status.
type Status struct {
	Kernels    []*Kernel   `json:"kernels"`
	Generators []Generator `json:"generators,omitempty"`
	Findings   []Finding   `json:"findings,omitempty"`
	Notices    []Notice    `json:"notices,omitempty"`
	LeftOut    []string    `json:"left_out,omitempty"`
	LastSave   *Save       `json:"last_save,omitempty"`
	// Fragments and InStrings are the sources with GPU code that are no kernels: others include them, or the code is in a string.
	Fragments []string `json:"fragments,omitempty"`
	InStrings []string `json:"in_strings,omitempty"`
	// Timings are those of the functions that LastSave changed.
	Timings []Timing `json:"timings,omitempty"`
	Paused  bool     `json:"paused,omitempty"`
	// Untrusted is what the project asks for, and is off for want of consent.
	Untrusted []TrustRequest `json:"untrusted,omitempty"`
	// Variables are those that some kernel obeys beyond what its compiler always does.
	Variables map[string]string `json:"variables,omitempty"`
	// IncludeRoots and DefaultTargets are what kdev had to choose by itself.
	IncludeRoots   []InferredRoot `json:"include_roots,omitempty"`
	DefaultTargets []string       `json:"default_targets,omitempty"`
	// Advice says how to replace guessed flags with the build's own.
	Advice string `json:"advice,omitempty"`
}

// Status reports on the named kernels, or on all if names is empty.
func (s *Snapshot) Status(names []string) *Status {
	status := &Status{Kernels: []*Kernel{}, Generators: s.Generators, Notices: s.Notices, LeftOut: s.Setup.LeftOut, Paused: s.Paused, Variables: s.Setup.Variables}
	status.IncludeRoots, status.DefaultTargets = s.Setup.IncludeRoots, s.Setup.DefaultTargets()
	status.Untrusted, status.Advice = s.Setup.Untrusted, s.Setup.Advice
	latest := 0
	for _, save := range s.Saves {
		status.LastSave, status.Timings = save, s.Timings[save.Number]
		if save.Start {
			status.LastSave, status.Timings = nil, nil
		}
		if save.Reached > 0 {
			latest = save.Number
		}
	}
	names = slices.Sorted(slices.Values(names))
	named := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found || len(names) == 0
	}
	for _, k := range s.Kernels {
		if named(k.Name) {
			status.Kernels = append(status.Kernels, k.report(latest))
		}
	}
	for _, f := range s.Findings {
		if named(f.Kernel) {
			status.Findings = append(status.Findings, f)
		}
	}
	if len(names) > 0 {
		status.narrow()
		return status
	}
	status.InStrings = s.Setup.InStrings
	for _, f := range s.Setup.Fragments {
		status.Fragments = append(status.Fragments, f.Source)
	}
	return status
}

// narrow drops the notes that are about other kernels.
func (s *Status) narrow() {
	none := func(has func(*Kernel) bool) bool { return !slices.ContainsFunc(s.Kernels, has) }
	s.Notices = slices.DeleteFunc(slices.Clone(s.Notices), func(n Notice) bool {
		return n.Compiler != "" && none(func(k *Kernel) bool { return k.Compiler == n.Compiler })
	})
	s.IncludeRoots = slices.DeleteFunc(slices.Clone(s.IncludeRoots), func(root InferredRoot) bool {
		return none(func(k *Kernel) bool { return slices.Contains(k.Roots, root.Path) })
	})
	s.DefaultTargets = slices.DeleteFunc(s.DefaultTargets, func(arch string) bool {
		return none(func(k *Kernel) bool {
			return (k.Origin == Guessed || k.Origin == Configured) && strings.HasPrefix(k.Arch, arch)
		})
	})
	s.LeftOut, s.Advice = nil, ""
	if i := slices.IndexFunc(s.Kernels, func(k *Kernel) bool { return k.Advice != "" }); i >= 0 {
		s.Advice = "these flags are guessed; " + s.Kernels[i].Advice
	}
}

// report is the kernel as JSON gives it: lists are never null, and the outcome is that of the latest save.
func (k Kernel) report(latestSave int) *Kernel {
	if max(k.Save, k.ResultSave) < latestSave && k.State == Fresh {
		k.Outcome, k.Reason, k.Functions = Hit, "no input changed", Unchanged(k.Functions)
	}
	if k.Early == Preview || k.Early == HostOnly {
		k.Functions, k.Diagnostics = nil, nil
	}
	if k.Functions == nil {
		k.Functions = []Delta{}
	}
	if k.Diagnostics == nil {
		k.Diagnostics = []Diagnostic{}
	}
	return &k
}

// Unchanged returns the functions that exist, each compared with itself.
func Unchanged(deltas []Delta) []Delta {
	var same []Delta
	for _, d := range deltas {
		if d.Change != Removed {
			same = append(same, Delta{Function: d.Function, Change: Same})
		}
	}
	return same
}

// Good reports whether all that the status covers is known to be current: the kernels, the generators,
// and the commands that they rest on. named says that the user chose the kernels.
func (s *Status) Good(named bool) bool {
	passesOver := !named && Count(s.Kernels)[Fresh] > 0
	return !slices.ContainsFunc(s.Kernels, func(k *Kernel) bool { return k.State != Fresh && (!passesOver || !k.Dispensable()) }) &&
		!slices.ContainsFunc(s.Generators, func(g Generator) bool { return g.State != InStep }) &&
		!slices.ContainsFunc(s.Notices, func(n Notice) bool { return n.Doubt })
}

// Dispensable reports whether a kernel is unavailable without leaving anything old: it is optional,
// or it is a bundle whose joined source is published all the same.
func (k *Kernel) Dispensable() bool {
	return k.State == Unavailable && (k.Optional || k.Published != "")
}

// StaleFindings returns the findings whose verdict is stale, but for the outputs that only await the user's build.
func StaleFindings(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Verdict != AuditStale || f.BuildOutput })
}

// BlocksWait reports whether a file is old, and running the user's build is not the next step that mends it.
func (f Finding) BlocksWait() bool { return f.Old() && !f.BuildOutput }

// Old reports whether a file is stale, or looks old and cannot be shown to be current.
func (f Finding) Old() bool { return f.Verdict == AuditStale || f.LooksOld }

// Equal reports whether two findings say the same.
func (f Finding) Equal(other Finding) bool { return reflect.DeepEqual(f, other) }

// Failure returns a failed kernel's first error, or else its reason, as when it could not be published.
func (k *Kernel) Failure() *Diagnostic {
	return cmp.Or(FirstError(k.Diagnostics), &Diagnostic{Severity: Error, Message: k.Reason})
}
