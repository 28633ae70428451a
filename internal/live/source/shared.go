package source

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
)

// Edited lists the files whose tokens differ between two trees.
func Edited(before, after Tree) (paths []string) {
	all := maps.Clone(before)
	if all == nil {
		all = Tree{}
	}
	maps.Copy(all, after)
	for _, path := range all.Paths() {
		if !SameTokens(before[path], after[path]) || lang.IsPython(path) && !slices.Equal(before[path], after[path]) {
			paths = append(paths, path)
		}
	}
	return paths
}

// SameTokens reports whether two texts differ at most in comments and layout.
func SameTokens(a, b []byte) bool {
	if slices.Equal(a, b) {
		return true
	}
	_, differs := syntax.Parse("", a).FirstDifference(syntax.Parse("", b))
	return !differs
}

// SharedChange finds a name whose meaning an edit of a kernel's files changed, and that host code in
// another source of the project uses, such as a block size in a header that both sides include.
// Both results are "" if there is none.
func SharedChange(before, after, project Tree) (name, user string) {
	edited := Edited(before, after)
	changed := map[string]bool{}
	for _, path := range edited {
		count := map[string]int{}
		old, current := outline(before[path]), outline(after[path])
		for _, d := range old {
			count[d.key]++
		}
		for _, d := range current {
			count[d.key]--
		}
		for _, d := range slices.Concat(old, current) {
			if count[d.key] != 0 && d.role != entry && d.role != device {
				for _, name := range d.names {
					changed[name] = true
				}
			}
		}
	}
	if len(changed) == 0 {
		return "", ""
	}
	graph := includesOf(project)
	for _, path := range slices.Sorted(maps.Keys(closure(graph.includers, edited))) {
		language, _ := lang.Of(path)
		if _, isKernels := after[path]; isKernels || !lang.IsHostSource(path) && !language.Traits().HasHostCode {
			continue
		}
		unit := Tree{}
		for file := range closure(graph.included, []string{path}) {
			unit[file] = project[file]
		}
		if name := reachesHost(outlineAll(unit), maps.Clone(changed)); name != "" {
			return name, path
		}
	}
	return "", ""
}

// includes joins files by the base names that they include. That finds too much, never too little, and
// also leads from a header that the project's index lacks, such as a generated one, to its includers.
type includes struct {
	names      map[string][]string // by path: what it includes
	filesNamed map[string][]string
	includedBy map[string][]string // by name
}

func includesOf(project Tree) includes {
	g := includes{map[string][]string{}, map[string][]string{}, map[string][]string{}}
	for path, text := range project {
		g.filesNamed[filepath.Base(path)] = append(g.filesNamed[filepath.Base(path)], path)
		for _, include := range cpp.Scan(text).Includes {
			name := filepath.Base(include.Name)
			g.names[path], g.includedBy[name] = append(g.names[path], name), append(g.includedBy[name], path)
		}
	}
	return g
}

func (g includes) includers(path string) []string { return g.includedBy[filepath.Base(path)] }

func (g includes) included(path string) (paths []string) {
	for _, name := range g.names[path] {
		paths = append(paths, g.filesNamed[name]...)
	}
	return paths
}

// closure returns some files, and all that any number of steps lead to.
func closure(step func(path string) []string, files []string) map[string]bool {
	found := map[string]bool{}
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]], queue = true, append(queue, step(queue[0])...)
		}
	}
	return found
}

// reachesHost follows changed names through the declarations that use them, and returns one that host code uses.
func reachesHost(all []declaration, changed map[string]bool) string {
	for grew := true; grew; {
		grew = false
		for _, d := range all {
			name := d.mention(changed)
			if name == "" || d.role == entry || d.role == device {
				continue
			}
			if d.role == hostCode && (len(d.names) != 1 || name != d.names[0]) {
				return name
			}
			for _, name := range d.names {
				grew, changed[name] = grew || !changed[name], true
			}
		}
	}
	return ""
}

// Includers returns the files of a project that are among some files, or may include one of them at any depth.
func Includers(project Tree, files []string) map[string]bool {
	return closure(includesOf(project).includers, files)
}

// SameHostCode reports whether two texts differ at most in comments, layout and the bodies of device functions.
func SameHostCode(a, b []byte) bool {
	seen := func(text []byte) string {
		v := viewOf(text)
		_, key := v.see(syntax.Span{End: len(v.Tokens)})
		return key
	}
	return seen(a) == seen(b)
}
