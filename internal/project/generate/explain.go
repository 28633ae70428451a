package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Explain returns what stands between an edit to one of some absolute paths and its effect, or nil. It runs nothing.
func (s *Set) Explain(paths ...string) *model.Explanation {
	return s.explain(paths, func(*Report, string) bool { return true })
}

// ExplainKernel is Explain for all the files that a kernel reads. Only an output that is behind counts.
func (s *Set) ExplainKernel(paths ...string) *model.Explanation {
	return s.explain(paths, func(r *Report, name string) bool { return r.Behind() && r.entry.Writes(name) })
}

func (s *Set) explain(paths []string, counts func(*Report, string) bool) *model.Explanation {
	reports := s.Check()
	for _, explain := range []func(*Report, []*Report, string) *model.Explanation{(*Report).explainEdit, (*Report).explainDrift} {
		for _, r := range reports {
			for _, name := range s.aliases(r, paths) {
				if e := explain(r, reports, name); e != nil && counts(r, name) {
					e.Evidence = append(e.Evidence, model.Evidence{Text: fmt.Sprintf("%s:%d: `%s` makes %s from %s",
						config.FileName, r.entry.Line, r.Command, model.Some(r.Outputs, maxNames), model.Some(r.now.Inputs.names(), maxNames))})
					return e
				}
			}
		}
	}
	return nil
}

// Reach returns the files that are generated from a file or folder, through any chain, each with
// the input that leads to it. All paths are absolute.
func (s *Set) Reach(path string) map[string]string {
	from := map[string]string{}
	for _, r := range s.Check() {
		inputs := slices.Concat(r.now.Inputs.names(), r.causes)
		i := slices.IndexFunc(inputs, func(name string) bool {
			input := filesys.Abs(s.Root, name)
			return from[input] != "" || filesys.Within(input, path) || filesys.Within(filesys.Real(input), path)
		})
		if i < 0 {
			continue
		}
		for _, name := range slices.Concat(r.now.Outputs.names(), missing(r.entry, r.now.Outputs)) {
			from[filesys.Abs(s.Root, name)] = filesys.Abs(s.Root, inputs[i])
		}
	}
	return from
}

// aliases returns the names under which a generator knows some paths.
func (s *Set) aliases(r *Report, paths []string) []string {
	return slices.DeleteFunc(slices.Concat(r.causes, r.now.Inputs.names(), r.now.Outputs.names()), func(name string) bool {
		return !slices.Contains(paths, filesys.Abs(s.Root, name)) && !slices.Contains(paths, filesys.Real(filesys.Abs(s.Root, name)))
	})
}

// explainEdit is for an output that was, or may have been, edited by hand.
func (r *Report) explainEdit(_ []*Report, name string) *model.Explanation {
	e := &model.Explanation{Verdict: model.WhyGeneratedFile, Fix: fmt.Sprintf("make the change in %s, and run `%s`", model.Some(r.now.Inputs.names(), maxNames), r.Command)}
	saved := r.memory.Saved
	switch {
	case slices.Contains(r.edited, name):
		e.Summary = fmt.Sprintf("%s is generated, and the next run of `%s` will overwrite your edit", name, r.Command)
	case saved.Edited && slices.Contains(saved.Files, name) && r.State == model.InStep:
		e.Summary = fmt.Sprintf("%s is generated, and `%s` has overwritten your edit", name, r.Command)
		e.Evidence = []model.Evidence{{Text: saved.String()}}
	case r.unproven(name):
		e.Summary = fmt.Sprintf("%s is generated, so the next run of `%s` overwrites any edit to it", name, r.Command)
		e.Evidence = []model.Evidence{{Text: r.Reason}}
	default:
		return nil
	}
	return e
}

// unproven reports whether an output may hold a hand edit, for all that kdev has seen.
func (r *Report) unproven(name string) bool {
	sum, isOutput := r.now.Outputs[name]
	return isOutput && !r.memory.made(name, sum) && (r.touched(name) || r.State == model.GeneratorUnknown && !r.memory.Regenerated)
}

// explainDrift is for a file of a generator whose outputs did not follow its inputs.
func (r *Report) explainDrift(all []*Report, name string) *model.Explanation {
	if !r.Behind() || !slices.Contains(r.causes, name) && !r.entry.Writes(name) || len(r.causes) == 0 && r.after == nil && r.State != model.GeneratorFailed {
		return nil
	}
	e := &model.Explanation{Verdict: model.WhyGeneratorDrift, Summary: model.Some(r.Outputs, maxNames) + " drifted: " + r.Reason}
	var commands []string
	for _, other := range all {
		if other.follows(r) || r.follows(other) {
			commands = append(commands, other.Command)
		}
	}
	e.Fix = "run `" + strings.Join(commands, " && ") + "`"
	if r.State == model.GeneratorFailed {
		e.Summary, e.Fix = "`"+r.Command+"` left the old files in place: "+r.Reason, "mend the generator's error, and "+e.Fix
	}
	return e
}

// follows reports whether r is other, or waits for it.
func (r *Report) follows(other *Report) bool {
	return r == other || r.after != nil && r.after.follows(other)
}
