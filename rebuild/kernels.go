package rebuild

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// kernelSet holds the state of each of the project's kernels.
type kernelSet struct {
	byName map[string]*kernelState
	sorted []*kernelState // by name
	pins   []string       // also of kernels that are gone, as they may come back
	// results are those that the sources have yet to be sent.
	results []Result
}

// replace takes the kernels of a new workspace. It returns those that are new or have a new command, and those that are gone.
func (set *kernelSet) replace(before, ws *workspace.Workspace) (changed, gone []*kernelState) {
	old := set.sorted
	byName := make(map[string]*kernelState, len(ws.Project.Kernels))
	set.sorted = nil
	for _, k := range ws.Project.Kernels {
		s := set.byName[k.Name]
		if s == nil {
			s = &kernelState{phase: stale, rank: reached, pinned: slices.Contains(set.pins, k.Name)}
		}
		if s.kernel == nil || !workspace.SameKernel(before, s.kernel, ws, k) {
			s.known, s.touched, changed = ws.Builder().Describe(k), true, append(changed, s)
		}
		s.kernel, byName[k.Name], set.sorted = k, s, append(set.sorted, s)
	}
	set.byName = byName
	return changed, lists.Without(old, set.has)
}

func (set *kernelSet) has(s *kernelState) bool { return set.byName[s.kernel.Name] == s }

// named returns the kernels with some names, or all if there are no names.
func (set *kernelSet) named(names []string) ([]*kernelState, error) {
	if len(names) == 0 {
		return slices.Clone(set.sorted), nil
	}
	for _, name := range names {
		if set.byName[name] == nil {
			return nil, workspace.NoKernel(name)
		}
	}
	return set.existing(names), nil
}

// existing returns the kernels with some names, sorted, and passes over names that none has.
func (set *kernelSet) existing(names []string) (states []*kernelState) {
	for _, name := range lists.Distinct(names) {
		if s := set.byName[name]; s != nil {
			states = append(states, s)
		}
	}
	return states
}

func (set *kernelSet) pin(s *kernelState, pinned bool) {
	s.pinned = pinned
	s.touch()
	set.pins = lists.Keep(set.pins, func(name string) bool { return name != s.kernel.Name })
	if pinned {
		set.pins = append(set.pins, s.kernel.Name)
		slices.Sort(set.pins)
	}
}
