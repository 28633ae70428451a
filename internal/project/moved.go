package project

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// Moved reports, from the disk alone, whether Load may now find other sources or commands. It reads
// only the folders that have changed, and leaves what includes decide to Reloads. It is safe for concurrent use.
func (p *Project) Moved() bool {
	w := p.watch
	changed := func(path string) bool { return record.ChangedSince(path, w.began) }
	for path, was := range w.existed {
		if filesys.Exists(path) != was || w.contents[path] && was && changed(path) {
			return true
		}
	}
	relisted := map[string]bool{}
	for _, folders := range []map[string]bool{w.walked, w.extra} {
		for dir := range folders {
			if relisted[dir] || !changed(dir) {
				continue
			}
			relisted[dir] = true
			entries, err := os.ReadDir(dir)
			if err != nil && w.walked[dir] || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
				path := filepath.Join(dir, entry.Name())
				return !w.walked[path] && !w.extra[path] && changed(path) && w.disturbedBy(path)
			}) {
				return true
			}
		}
	}
	for path, was := range w.present {
		if relisted[filepath.Dir(path)] && filesys.IsFile(path) != was {
			return true
		}
	}
	return false
}

// noteExistence lets Moved tell what has gone from what was never there.
func (w *watchSet) noteExistence() {
	for _, paths := range []map[string]bool{w.contents, w.extra} {
		for path := range paths {
			w.existed[path] = filesys.Exists(path)
		}
	}
}
