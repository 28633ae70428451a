package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	DatabaseName = "compile_commands.json"
	// maxDatabaseSize holds some 100,000 long commands.
	maxDatabaseSize = 256 << 20
	// probeDepth reaches layouts such as out/build/debug, counted from the first ignored folder.
	probeDepth = 3
	// maxProbed and maxProbedEntries keep an ignored data set from costing time and watches.
	maxProbed        = 256
	maxProbedEntries = 20_000
)

// databaseEntry is one entry of a compile_commands.json, in either form.
type databaseEntry struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Command   string   `json:"command"`
	Arguments []string `json:"arguments"`
	Output    string   `json:"output"`
}

// command returns the entry's compile, and the folder that it runs in. After an error, see splitCommand.
func (e databaseEntry) command(databaseDir string) (cmd toolchain.Command, err error) {
	cmd = toolchain.Command{Dir: toolchain.Command{Dir: databaseDir}.Abs(e.Directory), Args: e.Arguments}
	if len(cmd.Args) == 0 {
		var dir string
		cmd.Args, dir, err = splitCommand(e.Command)
		cmd.Dir = cmd.Abs(dir)
	} else if end := slices.Index(cmd.Args, "&&"); end >= 0 {
		cmd.Args = cmd.Args[:end]
	}
	return cmd, err
}

// readDatabase reports a fault with its line, or with line 0 if it has none.
func readDatabase(path string) (entries []databaseEntry, line int, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxDatabaseSize {
		return nil, 0, fmt.Errorf("it is larger than %d MiB", maxDatabaseSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, 0, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, 0, err
	}
	err = json.Unmarshal(data, &entries)
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = wrong.Offset, fmt.Errorf("a compile database has no %s here", wrong.Value)
	}
	if err != nil {
		return nil, 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")), err
	}
	return entries, 0, nil
}

// findDatabases returns those that the config names, else all in the tree and near the top of its ignored folders.
func (l *loader) findDatabases() (paths []string, err error) {
	if l.Config.Import == nil {
		l.watch.findsDatabases = true
		paths = slices.DeleteFunc(slices.Clone(l.tree.files), func(path string) bool { return filepath.Base(path) != DatabaseName })
		return append(paths, l.probe(l.tree.passed)...), nil
	}
	for _, glob := range l.Config.Import {
		if filesys.IsFolder(l.absolute(glob)) {
			glob += "/" + DatabaseName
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
		for _, dir := range slices.DeleteFunc(dirs, l.filter.foreign) {
			left--
			if left < 0 {
				return found
			}
			l.watch.folder(dir)
			if path := filepath.Join(dir, DatabaseName); filesys.IsFile(path) {
				found = append(found, path)
			} else if depth < probeDepth && !filesys.Exists(filepath.Join(dir, "CMakeCache.txt")) {
				l.watch.probed[dir] = true
				if inside, err := walk([]string{dir}, maxProbedEntries, func(string) bool { return true }); err == nil {
					next = append(next, inside.passed...)
				}
			}
		}
		dirs = next
	}
	return found
}
