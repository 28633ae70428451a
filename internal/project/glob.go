package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// absolute resolves a path from kdev.toml.
func (l *loader) absolute(path string) string { return l.anchor(path, verbatim) }

// absoluteGlob is absolute for a glob: a bracket in the root's own name stays a bracket.
func (l *loader) absoluteGlob(glob string) string { return l.anchor(glob, filesys.QuoteGlob) }

func (l *loader) anchor(path string, quote func(string) string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && l.getenv("HOME") != "" {
		return filepath.Join(quote(l.getenv("HOME")), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(quote(l.Root), path)
}

// pattern is a glob, split into its fixed folder and the rest.
type pattern struct {
	base, rest string
	// filtered says that wildcards stay out of what discovery leaves out. They do not
	// when base is left out itself, since it was named on purpose.
	filtered bool
}

func (p pattern) matches(path string, filter *walk.Filter) bool {
	if !filesys.Within(path, p.base) || !doublestar.MatchUnvalidated(p.rest, filesys.Shorten(p.base, path)) || walk.IsHidden(path) {
		return false
	}
	return !p.filtered || !filter.Excluded(path) && !filter.SkipFolder(filepath.Dir(path))
}

// tooDeep reports whether nothing in dir can match.
func (p pattern) tooDeep(dir string) bool {
	return !strings.Contains(p.rest, "**") && strings.Count(filesys.Shorten(p.base, dir), "/") >= strings.Count(p.rest, "/")
}

// glob returns the files that one glob names, and arranges to hear of those that come and go.
func (l *loader) glob(glob string, filtered bool) ([]string, error) {
	if path := l.absolute(glob); !filesys.IsGlob(glob) || filesys.IsFile(path) {
		if l.watch.presence(path) {
			return []string{path}, nil
		}
		return nil, nil
	}
	var p pattern
	p.base, p.rest = doublestar.SplitPattern(l.absoluteGlob(glob))
	p.filtered = filtered && !l.filter.SkipFolder(p.base) && !l.filter.Excluded(p.base)
	found, err := walk.Tree(p.base, walk.MaxEntries, func(dir string) bool {
		return p.tooDeep(dir) || walk.IsHidden(dir) || p.filtered && l.filter.SkipFolder(dir)
	})
	l.watch.patterns = append(l.watch.patterns, p)
	l.watch.folder(p.base)
	for _, dir := range found.Folders {
		l.watch.folder(dir)
	}
	files := slices.DeleteFunc(found.Files, func(path string) bool { return !p.matches(path, l.filter) })
	for _, path := range files {
		l.watch.present[path] = true
	}
	return files, err
}

// sources returns the files that an entry's src names.
func (l *loader) sources(entry *config.Kernel) ([]string, error) {
	var sources []string
	for _, glob := range entry.Src {
		if glob, negated := strings.CutPrefix(glob, "!"); negated {
			glob = l.absoluteGlob(glob)
			sources = slices.DeleteFunc(sources, func(path string) bool {
				refused := config.Globs{glob}.Match(path)
				l.refused[path] = l.refused[path] || refused
				return refused
			})
			continue
		}
		files, err := l.glob(glob, true)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			l.doubtf("%s:%d: src %q matches no file; correct it, as a path or glob from the folder of kdev.toml, or remove it", l.relative(l.Config.Path), entry.SrcLine, glob)
		}
		sources = append(sources, files...)
	}
	return lists.Distinct(sources), nil
}
