package why

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

func looksLikeSource(path string) bool { return lang.IsSource(path) || lang.IsHostSource(path) }

// reach returns the kernels that may read the file, and the reports of those that find another in its place.
func (q *question) reach() (kernels []*project.Kernel, shadowed []model.KernelVerdict) {
	_, gone := os.Stat(q.path)
	for _, k := range q.w.Project.Kernels {
		read, absent := q.w.Graph.Files(k.Name)
		if slices.Contains(read, q.path) && (k.Bundle == nil || q.path != k.Job.Source) || gone != nil && slices.Contains(absent, q.path) ||
			slices.Contains(k.Job.OptionFiles, q.path) || workspace.MatchesAny(k.Deps, q.path) {
			kernels = append(kernels, k)
		} else if f, found := q.shadow(k, read); found {
			shadowed = append(shadowed, model.KernelVerdict{Name: k.Name, Explanation: f})
		}
	}
	if len(kernels)+len(shadowed) == 0 && q.w.Graph.Has(q.path) {
		kernels = q.deadIncluders()
	}
	return kernels, shadowed
}

// deadIncluders returns the kernels that name the file only where the scan does not follow, as under #if 0.
func (q *question) deadIncluders() []*project.Kernel {
	names := map[string]bool{}
	return lists.Without(q.w.Project.Kernels, func(k *project.Kernel) bool {
		return !slices.ContainsFunc(q.scanned(k), func(file string) bool {
			if _, known := names[file]; !known {
				names[file] = slices.ContainsFunc(includesOf(file), func(i cpp.Include) bool { return i.Dead && filepath.Base(i.Name) == filepath.Base(q.path) })
			}
			return names[file]
		})
	})

}

func includesOf(path string) []cpp.Include {
	src, _ := os.ReadFile(path) // One that cannot be read includes nothing.
	return cpp.Scan(src).Includes
}

// sameName reports whether a path is another file with the name of the one in question.
func (q *question) sameName(path string) bool {
	return filepath.Base(path) == filepath.Base(q.path) && path != q.path
}

// shadow finds an include of a kernel that would lead to the file, but for another that comes first.
func (q *question) shadow(k *project.Kernel, read []string) (model.Explanation, bool) {
	if !slices.ContainsFunc(read, q.sameName) {
		return model.Explanation{}, false
	}
	q.mu.Lock()
	edges := q.w.Graph.Edges(k.Name)
	q.mu.Unlock()
	for _, edge := range edges {
		if !q.sameName(edge.To) {
			continue
		}
		for _, include := range includesOf(edge.From) {
			if include.Line != edge.Line || include.Form == cpp.Computed {
				continue
			}
			folders, spelled := k.Job.Search.Angle, "<"+include.Name+">"
			if include.Form == cpp.Quoted {
				folders, spelled = slices.Concat([]toolchain.Folder{{Path: filepath.Dir(edge.From)}}, k.Job.Search.Quote, folders), `"`+include.Name+`"`
			}
			leadsTo := func(path string) int {
				return slices.IndexFunc(folders, func(f toolchain.Folder) bool { return filesys.Real(f.Path+"/"+include.Name) == path })
			}
			if won, lost := leadsTo(edge.To), leadsTo(q.path); won >= 0 && lost > won {
				return q.shadowed(edge, spelled, folders[won], folders[lost]), true
			}
		}
	}
	return model.Explanation{}, false
}

func (q *question) shadowed(edge depgraph.Edge, spelled string, won, lost toolchain.Folder) model.Explanation {
	winner := q.w.Show(edge.To)
	how, fix := "through "+won.Flag, fmt.Sprintf("edit %s instead, or put %s before %s", winner, lost.Flag, won.Flag)
	if won.Flag == "" {
		how, fix = "beside the file that includes it", fmt.Sprintf("edit %s instead, or remove it", winner)
	}
	return model.Explanation{
		Verdict: model.WhyShadowed, Fix: fix,
		Summary: fmt.Sprintf("%s is never read: `#include %s` finds %s first, %s", q.shown, spelled, winner, how),
		Evidence: []model.Evidence{
			{File: q.w.Show(edge.From), Line: edge.Line, Text: "`#include " + spelled + "`"},
			{File: winner, Text: "is found first, " + how},
			{File: q.shown, Text: "would be found later, through " + lost.Flag},
		},
	}
}

// explainUnread sets the verdict on a file that no kernel reads.
func (q *question) explainUnread(r *model.WhyReport, shadowed []model.KernelVerdict) {
	if len(shadowed) > 0 {
		r.Kernels, r.Explanation = shadowed, shadowed[0].Explanation
		noteGuessedFlags(&r.Explanation, q.kernelsOf(r))
		return
	}
	r.Explanation = q.unreached()
	noteGuessedFlags(&r.Explanation, q.w.Project.Kernels)
}

func (q *question) unreached() model.Explanation {
	f := model.Explanation{
		Verdict: model.WhyUnreached, Summary: "no kernel includes " + q.shown, Fix: "include it from a kernel; `kdev status` lists them",
		Evidence: []model.Evidence{{File: q.shown, Text: "is not among the files of " + kernelCount(len(q.w.Project.Kernels))}},
	}
	if len(q.w.Project.Kernels) == 0 {
		f.Evidence[0].Text = "kdev found no kernel in " + q.w.Root
	}
	_, gone := os.Stat(q.path)
	_, isKernel := lang.Of(q.path)
	switch {
	case gone != nil:
		f.Summary, f.Fix = q.shown+" was deleted, and no kernel looks for it", "restore it, if that was a mistake"
	case lang.IsPython(q.path):
		return unknown(model.AtReached, q.shown+" is Python, and kdev knows of no kernel that is compiled from it",
			"run the program under `kdev run`, which records the kernels that it compiles; if this script generates sources, declare it under [[generate]] in kdev.toml",
			model.Evidence{File: q.shown, Text: "no kernel includes it, and no generator lists it as an input"})
	case q.shown == config.FileName || slices.Contains(q.w.Project.Imports, q.shown):
		return unknown(model.AtReached, q.shown+" gives commands, and is no source", "`kdev why --kernel KERNEL` says which flag changed", model.Evidence{File: q.shown, Text: "no kernel includes it"})
	case len(q.opts.Kernels) > 0:
		f.Summary, f.Fix = list(q.opts.Kernels)+" does not include "+q.shown, "ask without --kernel"
	case isKernel:
		f = q.notBuilt(q.shown)
	default:
		if source := q.leftOutIncluder(); source != "" {
			f = q.notBuilt(source)
			f.Summary = fmt.Sprintf("%s is included only by %s, which this build leaves out", q.shown, source)
		}
	}
	users := map[string][]string{}
	var namesakes []string
	for _, k := range q.w.Project.Kernels {
		for _, file := range slices.DeleteFunc(q.scanned(k), func(path string) bool { return !q.sameName(path) }) {
			namesakes, users[file] = lists.AppendNew(namesakes, file), append(users[file], k.Name)
		}
	}
	for _, file := range lists.First(namesakes, maxFacts) {
		f.Evidence = append(f.Evidence, model.Evidence{File: q.w.Show(file), Text: "has the same name, and is read by " + list(users[file])})
	}
	if len(namesakes) > 0 && f.Verdict == model.WhyUnreached && gone == nil {
		f.Summary += ", but " + q.w.Show(namesakes[0]) + " is in use"
		f.Fix = "make the edit in " + q.w.Show(namesakes[0])
	}
	return f
}

func (q *question) notBuilt(source string) model.Explanation {
	f := model.Explanation{
		Verdict: model.WhyNotBuilt, Summary: source + " is a kernel source that this build leaves out",
		Evidence: []model.Evidence{{File: source, Text: "is excluded, ignored by git, hidden or outside the project, and no [[kernel]] names it"}},
		Fix:      fmt.Sprintf("name it under [[kernel]] in kdev.toml; `kdev build %s` compiles it once", workspace.Quote(source)),
	}
	if slices.Contains(q.w.Project.LeftOut, source) && len(q.w.Project.Imports) > 0 {
		f.Evidence = []model.Evidence{{File: q.w.Project.Imports[0], Text: "has no command for " + source}}
		f.Fix = "add it to your build, or turn on the option that compiles it, and configure again"
	}
	return f
}

// leftOutIncluder returns a source that the build leaves out and that includes the file, or "".
// Such a source has no command, so it borrows the search path of its nearest kernel.
func (q *question) leftOutIncluder() string {
	kernels, units := q.w.Project.Kernels, map[string]depgraph.Unit{}
	for _, source := range q.w.Project.LeftOut {
		unit := depgraph.Unit{Dir: q.w.Root}
		if i, _ := slices.BinarySearchFunc(kernels, source, func(k *project.Kernel, name string) int { return strings.Compare(k.Name, name) }); len(kernels) > 0 {
			unit = depgraph.UnitOf(kernels[min(i, len(kernels)-1)].Job)
		}
		unit.Source = q.w.Abs(source)
		units[source] = unit
	}
	graph := depgraph.New()
	graph.Set(units)
	return cmp.Or(graph.Affected(q.path)...)
}
