package audit

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// holes lists the project's files that a known cache compiles, and leaves out of its key. Sources that
// miss the same files share a finding.
func (a *auditor) holes(assessed []model.Finding) (findings []model.Finding) {
	for _, c := range a.caches {
		if c.Hashes == nil {
			continue
		}
		readers := map[string][]string{} // by the file that is missed
		for source, read := range a.compiledBy(c, assessed) {
			for _, path := range read {
				if filesys.Within(path, a.w.Root) && !c.Hashes(source, path) {
					readers[a.w.Show(path)] = append(readers[a.w.Show(path)], a.w.Show(source))
				}
			}
		}
		groups := map[string][]string{} // by their readers
		for _, path := range slices.Sorted(maps.Keys(readers)) {
			slices.Sort(readers[path])
			key := strings.Join(readers[path], "\x00")
			groups[key] = append(groups[key], path)
		}
		for _, missed := range groups {
			findings = append(findings, holeFinding(c, missed, readers[missed[0]]))
		}
	}
	return findings
}

func holeFinding(c *jit.Cache, missed, readers []string) model.Finding {
	f := model.Finding{Path: missed[0], Kernel: readers[0], Verdict: model.AuditUncovered, Evidence: model.ByContent, Files: missed}
	what := "it"
	if len(missed) > 1 {
		what = fmt.Sprintf("these %d files (%s)", len(missed), model.Some(missed, 3))
		for f.Path != "." && slices.ContainsFunc(missed, func(path string) bool { return !filesys.Within(path, f.Path) }) {
			f.Path = filepath.Dir(f.Path)
		}
	}
	f.Detail = fmt.Sprintf("%s compiles %s into %s, but not into its key, so an edit there is not noticed", c.Name, what, model.Some(readers, 2))
	f.Fix = "after such an edit, run `kdev audit`, which names the entries to remove"
	return f
}

// compiledBy returns what each source that a cache compiles reads: the sources that its entries were shown
// to hold, and its own. A kernel's covers speaks for that kernel.
func (a *auditor) compiledBy(c *jit.Cache, assessed []model.Finding) map[string][]string {
	reads := map[string][]string{}
	var sibling *kernelHistory
	for _, k := range a.kernels {
		held := slices.ContainsFunc(assessed, func(f model.Finding) bool {
			return f.Kernel == k.Name && f.Verdict != model.AuditUnknown && workspace.MatchesAny(c.Globs, a.w.Abs(f.Path))
		})
		if own := workspace.MatchesAny(c.Sources, k.source()); (held || own) && len(k.Covers) == 0 {
			reads[k.source()] = k.files()
			if own {
				sibling = k
			}
		}
	}
	// One of its own that is no kernel is scanned with the search path of one that is.
	for _, glob := range c.Sources {
		for _, source := range record.Expand(glob) {
			if sibling != nil && !slices.ContainsFunc(a.kernels, func(k *kernelHistory) bool { return k.source() == source }) {
				unit, graph := depgraph.UnitOf(sibling.Job), depgraph.New()
				unit.Source = source
				graph.Set(map[string]depgraph.Unit{source: unit})
				reads[source], _ = graph.Files(source)
			}
		}
	}
	return reads
}
