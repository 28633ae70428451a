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
	includes := includeGraph(project)
	for _, path := range project.Paths() {
		language, _ := lang.Of(path)
		if _, isKernels := after[path]; isKernels || !lang.IsHostSource(path) && !language.Traits().HasHostCode {
			continue
		}
		unit := Tree{}
		gather(unit, project, includes, path)
		// A project's index lacks generated headers, so the file itself need not be in it.
		reads := slices.ContainsFunc(edited, func(file string) bool {
			return slices.ContainsFunc(unit.Paths(), func(includer string) bool { return slices.Contains(includes[includer], filepath.Base(file)) })
		})
		if reads {
			if name := reachesHost(outlineAll(unit), maps.Clone(changed)); name != "" {
				return name, path
			}
		}
	}
	return "", ""
}

// includeGraph gives the base names that each file includes. Matching by those finds too much, never too little.
func includeGraph(project Tree) map[string][]string {
	includes := map[string][]string{}
	for path, text := range project {
		for _, include := range cpp.Scan(text).Includes {
			includes[path] = append(includes[path], filepath.Base(include.Name))
		}
	}
	return includes
}

func gather(unit, project Tree, includes map[string][]string, path string) {
	unit[path] = project[path]
	for other := range project {
		if _, done := unit[other]; !done && slices.Contains(includes[path], filepath.Base(other)) {
			gather(unit, project, includes, other)
		}
	}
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
	by := map[string][]string{}
	for path, names := range includeGraph(project) {
		for _, name := range names {
			by[name] = append(by[name], path)
		}
	}
	found := map[string]bool{}
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]], queue = true, append(queue, by[filepath.Base(queue[0])]...)
		}
	}
	return found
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
