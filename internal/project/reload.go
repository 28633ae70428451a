package project

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

// watchSet is what Load observed, absent files included.
type watchSet struct {
	filter         *walk.Filter
	contents       map[string]bool // files whose content matters
	present        map[string]bool // files whose presence matters, and whether they were there
	walked         map[string]bool // the folders of the tree
	extra          map[string]bool // other folders to watch
	probed         map[string]bool // ignored folders in which a new folder may be a build's
	published      map[string]bool // outputs, and the folders that publishing will make
	headerNames    map[string]bool // base names that inference looked for
	programs       map[string]bool // compilers that were looked for
	searched       map[string]bool // folders that a relative entry of PATH leads to
	existed        map[string]bool // which of contents and extra were there
	began          time.Time
	patterns       []pattern
	edits          []func(path string) bool // see onEdit
	recorded       string                   // the folder of the recorded commands
	pythonRuns     string                   // that of the recorded Python runs
	findsDatabases bool                     // kdev.toml names none, so any new one counts
}

func newWatchSet(filter *walk.Filter) *watchSet {
	w := &watchSet{filter: filter, began: time.Now(), existed: map[string]bool{}}
	for _, set := range []*map[string]bool{&w.contents, &w.present, &w.walked, &w.extra, &w.probed, &w.published, &w.headerNames, &w.programs, &w.searched} {
		*set = map[string]bool{}
	}
	w.contents[filepath.Join(filter.Root(), config.FileName)] = true
	for _, path := range filter.OuterIgnoreFiles() {
		w.contents[path] = true
		if filesys.IsFile(path) {
			w.extra[filepath.Dir(path)] = true
		}
	}
	return w
}

// folder watches dir, or while it is missing, the folder in which it would appear.
func (w *watchSet) folder(dir string) {
	if w.walked[dir] || w.extra[dir] {
		return
	}
	filesys.Nearest(dir, func(dir string) bool {
		w.extra[dir] = true
		return filesys.IsFolder(dir)
	})
	w.extra[filesys.Real(dir)] = true
}

// content watches for any change to a file, which need not exist.
func (w *watchSet) content(path string) {
	if !w.contents[path] {
		w.contents[path], w.contents[filesys.Real(path)] = true, true
		w.folder(filepath.Dir(path))
	}
}

// onEdit has a change to a file reload the project if matters says so. That must be safe for concurrent use.
func (w *watchSet) onEdit(matters func(path string) bool) { w.edits = append(w.edits, matters) }

// presence reports whether a file is there, and watches for that to change.
func (w *watchSet) presence(path string) bool {
	if _, known := w.present[path]; !known {
		w.present[path] = filesys.IsFile(path)
		w.folder(filepath.Dir(path))
	}
	return w.present[path]
}

// kernel watches a kernel's option files, and for its compiler to appear. What it publishes is no news.
func (w *watchSet) kernel(k *Kernel) {
	for _, path := range k.Job.OptionFiles {
		w.content(path)
	}
	if k.Publish != "" {
		w.published[k.Publish] = true
		for dir := filepath.Dir(k.Publish); !w.published[dir] && !w.walked[dir] && !filesys.Exists(dir); dir = filepath.Dir(dir) {
			w.published[dir] = true
		}
	}
	cmd := k.Job.Command
	if name := cmd.Args[0]; k.Job.Program == "" && !w.programs[name] {
		w.programs[name], w.programs[filepath.Base(name)] = true, true
		dirs := filepath.SplitList(cmd.Getenv("PATH"))
		if filepath.Base(name) != name {
			dirs = []string{filepath.Dir(name)}
		}
		for _, dir := range dirs {
			w.folder(cmd.Abs(dir))
		}
	}
}

// SkipFolder reports whether a recursive watcher can stay out of dir. It is safe for concurrent use.
func (p *Project) SkipFolder(dir string) bool { return p.filter.SkipFolder(dir) }

// Folders returns the folders to watch for Reloads, each by itself, besides the root's that are not skipped.
func (p *Project) Folders() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.watch.extra)), func(dir string) bool {
		return p.watch.walked[dir] || !filesys.IsFolder(dir)
	})
}

// Reloads reports whether Load could give other kernels or commands, now that these files or folders
// have changed. Call it after the graph's Update.
func (p *Project) Reloads(changed []string) bool {
	return slices.ContainsFunc(changed, p.watch.disturbedBy) || p.includesMoved(changed)
}

// disturbedBy reports whether a change at a path could make Load find something else.
func (w *watchSet) disturbedBy(path string) bool {
	dir, base := filepath.Dir(path), filepath.Base(path)
	switch {
	case w.contents[path], w.programs[base], w.searched[dir] && isProgram(path):
		return true
	case dir == w.recorded:
		return recorded.IsCommand(path)
	case dir == w.pythonRuns:
		return triton.IsRun(path)
	case w.walked[path], w.extra[path]:
		return true
	case w.published[path]:
		return false
	case slices.ContainsFunc(w.edits, func(matters func(string) bool) bool { return matters(path) }):
		return true
	case base == walk.IgnoreFileName:
		return !w.filter.SkipFolder(dir)
	case base == compdb.FileName && w.findsDatabases:
		return !w.filter.Foreign(dir)
	}
	info, err := os.Stat(path)
	isFile := err == nil && info.Mode().IsRegular()
	if was, known := w.present[path]; known {
		return was != isFile
	}
	if isFile {
		return w.filter.Discovers(path) || w.hasNewFunctions(path) || w.headerNames[base] && filesys.Within(path, w.filter.Root()) && !w.filter.Foreign(dir) ||
			slices.ContainsFunc(w.patterns, func(p pattern) bool { return p.matches(path, w.filter) })
	}
	return err == nil && info.IsDir() && w.entersFolder(path)
}

// entersFolder reports whether Load would look into a new folder.
func (w *watchSet) entersFolder(dir string) bool {
	if slices.ContainsFunc(w.patterns, func(p pattern) bool { return filesys.Within(dir, p.base) && !p.filtered && !p.tooDeep(dir) }) {
		return true
	}
	parent := filepath.Dir(dir)
	if !filesys.Within(dir, w.filter.Root()) || w.filter.Foreign(dir) {
		return false
	}
	return !w.filter.SkipFolder(dir) || w.findsDatabases && (w.walked[parent] || w.probed[parent])
}

// Excluded reports whether kdev.toml tells kdev to leave a path alone. It is safe for concurrent use.
func (p *Project) Excluded(path string) bool { return p.filter.Excluded(path) }
