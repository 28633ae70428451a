package project

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// guess is a source whose flags nobody gave, so kdev infers its include roots.
type guess struct {
	recipe
	kernels    []*Kernel
	needs      []need
	unresolved []string // the include names for which no root was found
}

// discover adds the commands that no entry took, then a guess for each source that is left.
func (l *loader) discover() error {
	for _, source := range slices.Sorted(maps.Keys(l.commands)) {
		if !l.decided[source] && !l.refused[source] {
			if err := l.add(l.commands[source]...); err != nil {
				return err
			}
			l.decided[source] = true
		}
	}
	l.optional = map[string]string{}
	named := slices.DeleteFunc(lists.Map(l.Named, l.real.file), func(path string) bool { return !filesys.IsFile(path) })
	found := lists.Keep(l.tree.Files, l.filter.Discovers)
	found = append(found, slices.Sorted(maps.Keys(l.hostKernels))...)
	noEntry := &config.Kernel{}
	for i, source := range slices.Concat(named, found) {
		isNamed := i < len(named)
		l.watch.present[source] = true
		language, known := lang.Of(source)
		if inside, found := l.hostKernels[source]; found {
			language, known = inside, true
		}
		if !known || l.decided[source] || l.bundled[source] || l.joined[source] || l.refused[source] && !isNamed {
			continue
		}
		l.decided[source] = true
		if !isNamed {
			l.optional[source] = ""
			if l.leftOut(source, language) {
				l.LeftOut = append(l.LeftOut, l.relative(source))
				continue
			}
		}
		family, err := l.choose(language, "")
		if err != nil {
			return err
		}
		g := &guess{recipe: recipe{entry: noEntry, source: source, language: language, family: family, guessed: true}}
		g.kernels = l.expand(g.recipe, model.Guessed)
		l.guesses = append(l.guesses, g)
		if err := l.add(g.kernels...); err != nil {
			return err
		}
	}
	for _, source := range l.quoting {
		if !l.decided[source] && !l.refused[source] {
			l.InStrings = append(l.InStrings, l.relative(source))
		}
	}
	l.reportMisspelled()
	return nil
}

// reportMisspelled names the files whose extension is a kernel's only in lower case. Compilers do not take them as such.
func (l *loader) reportMisspelled() {
	var found []string
	for _, path := range l.tree.Files {
		if extension := filepath.Ext(path); extension != strings.ToLower(extension) && !l.decided[path] && walk.IsKernelName(strings.ToLower(path)) && l.filter.Reaches(path) {
			found = append(found, path)
		}
	}
	if len(found) > 0 {
		l.noticef("skipped %s, whose extension is in capitals; rename it, or name it under [[kernel]] with a compiler", l.some(found))
	}
}
