package model

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	status := &Status{
		Kernels: []*Kernel{}, Generators: s.Generators, Notices: s.Notices, Paused: s.Paused,
		LeftOut: s.Setup.LeftOut, Untrusted: s.Setup.Untrusted, Variables: s.Setup.Variables,
		IncludeRoots: s.Setup.IncludeRoots, DefaultTargets: s.Setup.DefaultTargets(), Advice: s.Setup.Advice,
	}
	if save := s.LastSave(); save != nil && !save.Start {
		status.LastSave, status.Timings = save, s.Timings[save.Number]
	}
	latest := 0 // the number of the last save that reached a kernel
	for _, save := range s.Saves {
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
	status.Findings = lists.Keep(s.Findings, func(f Finding) bool { return named(f.Kernel) })
	if len(names) > 0 {
		status.narrow()
		return status
	}
	status.InStrings = s.Setup.InStrings
	status.Fragments = lists.Map(s.Setup.Fragments, func(f Fragment) string { return f.Source })
	return status
}

// narrow drops the notes that are about other kernels.
func (s *Status) narrow() {
	some := func(has func(*Kernel) bool) bool { return slices.ContainsFunc(s.Kernels, has) }
	s.Notices = lists.Keep(s.Notices, func(n Notice) bool {
		return n.Compiler == "" || some(func(k *Kernel) bool { return k.Compiler == n.Compiler })
	})
	s.IncludeRoots = lists.Keep(s.IncludeRoots, func(root InferredRoot) bool {
		return some(func(k *Kernel) bool { return slices.Contains(k.Roots, root.Path) })
	})
	s.DefaultTargets = lists.Keep(s.DefaultTargets, func(arch string) bool {
		return some(func(k *Kernel) bool {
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

// Good reports whether all that the status covers is known to be current: the kernels, the generators,
// and the commands that they rest on. named says that the user chose the kernels.
func (s *Status) Good(named bool) bool {
	// A kernel that cannot be built here is excused only if nobody asked for it, and something else was built.
	mayExcuse := !named && Count(s.Kernels)[Fresh] > 0
	return !slices.ContainsFunc(s.Kernels, func(k *Kernel) bool { return k.State != Fresh && (!mayExcuse || !k.Dispensable()) }) &&
		!slices.ContainsFunc(s.Generators, func(g Generator) bool { return g.State != InStep }) &&
		!slices.ContainsFunc(s.Notices, func(n Notice) bool { return n.Doubt })
}
