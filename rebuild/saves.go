package rebuild

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/watcher"
)

// begin checks every kernel of a server that has just started.
func (l *Loop) begin(entries []*entry) {
	w := l.newWave(nil)
	l.list(w)
	l.outdate(w, entries, func(*entry) string { return "not checked yet" })
	ws := l.ws
	l.workers.Go(func() {
		ws.Store.Sweep()
		_ = l.refresh() // The tree may have changed between loading and watching.
		for _, k := range ws.Project.Kernels {
			if l.ctx.Err() == nil {
				ws.History.See(k.Job.Source)
			}
		}
	})
}

func (l *Loop) onBatch(batch watcher.Batch) {
	if batch.Rescan {
		l.rescan()
		return
	}
	causes := l.causes(batch.Paths)
	var outdated, doubted []*entry
	relevant := map[string]bool{}
	changed := l.changeTimes()
	for e, paths := range causes {
		// A query may have seen the save before the watcher reported it.
		if !slices.ContainsFunc(paths, func(path string) bool { return changed(path).After(e.looked) }) {
			doubted = append(doubted, e)
			continue
		}
		if outdated, e.rank = append(outdated, e), reached; slices.Contains(paths, e.kernel.Job.Source) {
			e.rank = edited
		}
		for _, path := range paths {
			relevant[path] = true
		}
	}
	w := l.newWave(slices.Sorted(maps.Keys(relevant)))
	l.prioritise(w, outdated)
	l.outdate(w, outdated, func(e *entry) string {
		changes := make([]record.Change, len(causes[e]))
		for i, path := range causes[e] {
			changes[i] = record.Change{Path: path, Verb: record.Edited}
		}
		return record.Explain(l.ws.Root, changes)
	})
	if len(outdated) > 0 {
		l.publish()
	}
	l.check(doubted, nil)
	l.generators.changed(l, batch.Paths)
	if l.ws.Project.Reloads(batch.Paths) || slices.ContainsFunc(batch.Paths, l.movesProgram) {
		l.reload(w, batch.Paths)
	}
	if !w.listed && len(causes) == 0 {
		// An edit that reaches nothing is the most puzzling kind, so it gets a line too.
		if w.paths = slices.DeleteFunc(slices.Clone(batch.Paths), func(path string) bool { return !l.isSource(path) || l.generators.feedsOn(path) }); len(w.paths) > 0 {
			l.list(w)
		}
	}
}

// causes returns the kernels that some changed paths reach, each with those paths.
func (l *Loop) causes(paths []string) map[*entry][]string {
	causes := map[*entry][]string{}
	for name, reaching := range l.ws.Graph.Update(paths) {
		if e := l.entries[name]; e != nil {
			causes[e] = reaching
		}
	}
	for glob, users := range l.globs {
		for _, path := range paths {
			if !glob.reachedBy(path) {
				continue
			}
			for e := range users {
				if !slices.Contains(causes[e], path) {
					causes[e] = append(slices.Clip(causes[e]), path)
				}
			}
		}
	}
	return causes
}

// outdate marks kernels stale, ends the work on their old inputs, and checks them, the most urgent first.
func (l *Loop) outdate(w *wave, entries []*entry, reason func(*entry) string) {
	for _, e := range entries {
		if e.pinned {
			e.rank = min(e.rank, watched)
		}
		l.abandon(e)
		l.join(w, e)
		e.redo = true
		if e.kernel.Blocked == "" && e.kernel.Job.Program != "" {
			l.showState(e, model.Stale, reason(e))
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.kernel.Name, b.kernel.Name))
	})
	l.check(entries, w)
}

// isSource reports whether a file of the project looks like one that a kernel could include.
func (l *Loop) isSource(path string) bool {
	return lang.IsSource(path) && filesys.Within(path, l.ws.Root) && !strings.HasPrefix(filepath.Base(path), ".") &&
		!l.ws.Project.SkipFolder(filepath.Dir(path))
}
