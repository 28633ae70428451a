package generate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func (s *Set) check(g *config.Generator) (r *Report) {
	s.remember(g, func(m *memory) { r = s.assess(g, m) })
	return r
}

// assess compares the disk with the memory, and moves the baseline if no drift shows.
func (s *Set) assess(g *config.Generator, m *memory) *Report {
	now := s.see(g, m.Found)
	r := &Report{entry: g, now: now, memory: m, allowed: s.Allowed(g)}
	r.Command, r.Outputs = s.Quote(s.words(g)...), now.Outputs.names()
	if len(r.Outputs) == 0 || len(r.Outputs) > maxNames {
		r.Outputs = g.Outputs.Positive()
	}
	if m.Baseline != nil {
		r.causes = m.Baseline.Inputs.differences(now.Inputs)
	}
	switch known, f := m.recall(now.Inputs), m.Failure; {
	case f != nil && f.Written == now.Written && maps.Equal(f.Inputs, now.Inputs) && maps.Equal(f.Outputs, now.Outputs):
		r.State, r.Reason, r.settled = model.GeneratorFailed, f.Reason, true
		if !strings.HasSuffix(f.Reason, strings.TrimSpace(f.Log)) {
			r.Log = f.Log
		}
		if len(r.causes) > 0 {
			r.Reason = model.Some(r.causes, maxNames) + " changed, and " + f.Reason
		}
	case known != nil:
		s.compare(r, known)
	default:
		s.presume(r)
	}
	if !r.allowed && r.State != model.InStep {
		r.Reason += "; kdev does not run it without `kdev trust`"
	} else if r.State == model.GeneratorUnknown {
		r.Reason += "; `kdev build` finds out"
	}
	if !r.Behind() {
		if m.Baseline != nil && (len(r.causes) > 0 || !maps.Equal(m.Baseline.Outputs, now.Outputs)) {
			m.Regenerated = len(r.causes) > 0
		}
		m.Baseline, r.causes = &now, nil
	}
	return r
}

// compare judges by a run on the same inputs.
func (s *Set) compare(r *Report, known *run) {
	var wrong, added []string
	for _, name := range known.Outputs.differences(r.now.Outputs) {
		_, expected := known.Outputs[name]
		switch sum := r.now.Outputs[name]; {
		case expected:
			wrong = append(wrong, name)
			if !sum.IsZero() && !r.memory.made(name, sum) && r.touched(name) {
				r.edited = append(r.edited, name)
			}
		case !s.shared(r.entry, name):
			added = append(added, name)
		}
	}
	switch {
	case len(wrong) > 0 && len(r.causes) > 0:
		r.drift("%s changed, and a run would change %s", model.Some(r.causes, maxNames), model.Some(wrong, maxNames))
	case len(r.edited) > 0:
		r.drift("a hand edit changed %s", model.Some(r.edited, maxNames))
		r.settled = len(r.edited) == len(wrong)
	case len(wrong) > 0:
		r.causes = s.newestFirst(r.now.Inputs.names())
		r.drift("a run on %s would change %s", cmp.Or(model.Some(r.causes, maxNames), "its inputs"), model.Some(wrong, maxNames))
	case len(added) > 0:
		r.unknown("%s appeared among its outputs", model.Some(added, maxNames))
	default:
		r.State, r.Reason = model.InStep, "its outputs match its inputs"
	}
}

// touched reports whether an output has changed since the baseline.
func (r *Report) touched(name string) bool {
	return r.memory.Baseline != nil && r.memory.Baseline.Outputs[name] != r.now.Outputs[name]
}

// presume judges inputs that the generator has not been run on.
func (s *Set) presume(r *Report) {
	switch absent := missing(r.entry, r.now.Outputs); {
	case len(absent) > 0:
		r.causes = s.newestFirst(r.now.Inputs.names())
		r.drift("the generator has not made %s", model.Some(absent, maxNames))
	case len(r.causes) == 0 || s.rewritten(r):
		r.unknown("not compared with its inputs yet")
	default:
		r.drift("%s changed, and the generator has not run since", model.Some(r.causes, maxNames))
	}
}

// missing returns the outputs that must exist and do not: each plain name, and some match of the globs.
func missing(g *config.Generator, outputs sums) []string {
	if len(outputs) == 0 {
		return g.Outputs.Positive()
	}
	names := outputs.names()
	return slices.DeleteFunc(g.Outputs.Positive(), func(glob string) bool {
		return filesys.IsGlob(glob) || !g.Writes(glob) || slices.ContainsFunc(names, config.Globs{glob}.Match)
	})
}

// checkoutTime is how long before its input a new output may be written by git, which goes by name.
const checkoutTime = time.Second

// rewritten reports whether some output was written or removed after the inputs changed, as by a run by hand.
func (s *Set) rewritten(r *Report) bool {
	if len(r.now.Outputs) < len(r.memory.Baseline.Outputs) {
		return true
	}
	changed := s.changedAt(s.newestFirst(r.causes)[0])
	if !maps.Equal(r.now.Outputs, r.memory.Baseline.Outputs) {
		changed -= int64(checkoutTime)
	}
	return r.now.Written > r.memory.Baseline.Written && r.now.Written >= changed
}

// changedAt goes by the ctime, which copying a file with its old mtime does not keep.
func (s *Set) changedAt(name string) int64 {
	st := status(filesys.Abs(s.Root, name))
	return st.Ctim.Nano()
}

func (s *Set) newestFirst(names []string) []string {
	times := map[string]int64{}
	for _, name := range names {
		times[name] = s.changedAt(name)
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(times[b], times[a]) })
}

// shared reports whether another generator's outputs also match a file.
func (s *Set) shared(g *config.Generator, name string) bool {
	return slices.ContainsFunc(s.entries(), func(other *config.Generator) bool { return other != g && other.Writes(name) })
}

func (r *Report) drift(format string, args ...any) {
	r.State, r.Reason = model.Drifted, fmt.Sprintf(format, args...)
}

func (r *Report) unknown(format string, args ...any) {
	r.State, r.Reason = model.GeneratorUnknown, fmt.Sprintf(format, args...)
}

// waitFor marks a generator whose inputs are themselves out of date.
func (r *Report) waitFor(up *Report) {
	r.after = up
	if r.State != model.GeneratorFailed {
		root := up
		for root.after != nil {
			root = root.after
		}
		r.drift("it waits for `%s`: %s", up.Command, root.Reason)
	}
}

// maxNames keeps a reason to one line.
const maxNames = 4
