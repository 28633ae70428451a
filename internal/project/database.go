package project

import (
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

const (
	// probeDepth reaches layouts such as out/build/debug, counted from the first ignored folder.
	probeDepth = 3
	// maxProbed and maxProbedEntries keep an ignored data set from costing time and watches.
	maxProbed        = 256
	maxProbedEntries = 20_000
)

// findDatabases returns those that the config names, else all in the tree and near the top of its ignored folders.
func (l *loader) findDatabases() (paths []string, err error) {
	if l.Config.Import == nil {
		l.watch.findsDatabases = true
		paths = lists.Keep(l.tree.Files, func(path string) bool { return filepath.Base(path) == compdb.FileName })
		return append(paths, l.probe(l.tree.Passed)...), nil
	}
	for _, glob := range l.Config.Import {
		if filesys.IsFolder(l.absolute(glob)) {
			glob += "/" + compdb.FileName
		}
		found, err := l.glob(glob, false)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			l.doubtf("%s: import %q matches no file; configure the build, for CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", at(l.Config.ImportLine), glob)
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

// probe looks for databases in folders that discovery passed by, nearest first.
func (l *loader) probe(dirs []string) (found []string) {
	dirs = slices.Clone(dirs)
	for depth, left := 1, maxProbed; depth <= probeDepth; depth++ {
		var next []string
		for _, dir := range slices.DeleteFunc(dirs, l.filter.Foreign) {
			left--
			if left < 0 {
				return found
			}
			l.watch.folder(dir)
			if path := filepath.Join(dir, compdb.FileName); filesys.IsFile(path) {
				found = append(found, path)
			} else if depth < probeDepth && !filesys.Exists(filepath.Join(dir, "CMakeCache.txt")) {
				l.watch.probed[dir] = true
				if inside, err := walk.Tree(dir, maxProbedEntries, func(string) bool { return true }); err == nil {
					next = append(next, inside.Passed...)
				}
			}
		}
		dirs = next
	}
	return found
}
