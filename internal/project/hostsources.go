package project

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
)

// findHostKernels finds the C++ sources that define a kernel, and those that have one in a string.
func (l *loader) findHostKernels() {
	filter := l.filter
	macros, definers := l.findKernelMacros()
	mentioning := l.searchTexts(func(path string) bool { return lang.IsHostSource(path) && filter.Reaches(path) }, macros.MentionedIn)
	mentions := func(path string) bool {
		_, found := slices.BinarySearch(mentioning, path)
		return found
	}
	l.quoting, l.hostKernels = l.searchTexts(mentions, lang.QuotesKernel), map[string]lang.Language{}
	alone := l.searchTexts(mentions, lang.KernelMacros(nil).DefinesKernel)
	withMacros := l.searchTexts(func(path string) bool { return len(macros) > 0 && mentions(path) && !slices.Contains(alone, path) }, macros.DefinesKernel)
	// A name such as KERNEL may mean something else in a source that does not include its header.
	withMacros = lists.Keep(withMacros, func(path string) bool { return l.mayInclude(path, definers) })
	for _, path := range slices.Concat(alone, withMacros) {
		l.hostKernels[path] = lang.Dialect(searchedText(path))
	}
	l.fillDialects()
}

// fillDialects gives a source that names no runtime the language of most of the tree.
func (l *loader) fillDialects() {
	votes := map[lang.Language]int{}
	for _, language := range l.hostKernels {
		votes[language]++
	}
	if votes[""] == 0 {
		return
	}
	for _, path := range l.tree.Files {
		language, _ := lang.Of(path)
		votes[language]++
	}
	usual := lang.CUDA
	if votes[lang.HIP] > votes[lang.CUDA] {
		usual = lang.HIP
	}
	for path, language := range l.hostKernels {
		l.hostKernels[path] = cmp.Or(language, usual)
	}
}

// findKernelMacros returns the macros of the tree's headers that stand for __global__, and those headers.
func (l *loader) findKernelMacros() (lang.KernelMacros, []string) {
	filter := l.filter
	isHeader := func(path string) bool { return lang.IsSource(path) && !walk.IsKernelName(path) && filter.Reaches(path) }
	headers := lists.Keep(l.tree.Files, isHeader)
	defines := make([][][]byte, len(headers))
	parallel.Each(len(headers), func(i int) { defines[i] = lang.DefineLines(searchedText(headers[i])) })
	all, byHeader := lang.KernelMacros{}, map[string]lang.KernelMacros{}
	for grew := true; grew; { // One macro may be made of another.
		grew = false
		for i, path := range headers {
			own := all.DefinedIn(defines[i])
			for name, role := range own {
				byHeader[path] = own
				if role > all[name] {
					all[name], grew = role, true
				}
			}
		}
	}
	l.watch.onEdit(func(path string) bool {
		return isHeader(path) && !maps.Equal(all.DefinedIn(lang.DefineLines(searchedText(path))), byHeader[path])
	})
	return all, slices.Collect(maps.Keys(byHeader))
}

// mayInclude reports whether a source leads to one of some headers. No include root is known yet, so it goes by base names.
func (l *loader) mayInclude(source string, headers []string) bool {
	seen := map[string]bool{source: true}
	for queue := []string{source}; len(queue) > 0; queue = queue[1:] {
		names := includedNames(searchedText(queue[0]))
		l.textHas(queue[0], func(now []byte) bool { return slices.Equal(includedNames(now), names) }) // A change to them reloads.
		for _, name := range names {
			for _, path := range l.filesByBase()[name] {
				if slices.Contains(headers, path) {
					return true
				}
				if !seen[path] {
					seen[path], queue = true, append(queue, path)
				}
			}
		}
	}
	return false
}

func includedNames(text []byte) []string {
	return lists.Map(cpp.Scan(text).Includes, func(include cpp.Include) string { return filepath.Base(include.Name) })
}
