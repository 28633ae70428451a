package recorded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
)

const (
	// maxAge outlasts a holiday, and forgets a build that is no longer used.
	maxAge = 14 * 24 * time.Hour
	// maxKeptAge outlasts a weekend. Nothing else tells that a JIT no longer renders a source.
	maxKeptAge = 4 * 24 * time.Hour
	// maxCommands holds the largest known build, some 2,000 shader variants, in several configurations.
	maxCommands = 10_000
)

type stored struct {
	Command
	path string
	// err says why the file holds no command, and hasSource whether its source is on the disk.
	err       error
	hasSource bool
}

// List returns the stored commands, the last seen first, and removes those that have aged out.
func List(stateDir string) (commands []Command, notices []string) {
	entries, err := os.ReadDir(Folder(stateDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		notices = append(notices, fmt.Sprintf("cannot read the recorded commands: %v", err))
	}
	files, folder := make([]*stored, len(entries)), Folder(stateDir)
	parallel.Each(len(files), func(i int) { files[i] = load(folder + "/" + entries[i].Name()) })
	var all []*stored
	newer := 0
	for _, s := range files {
		switch {
		case s == nil:
		case errors.Is(s.err, errNewer):
			newer++
		case s.aged(stateDir):
			s.forget(stateDir)
		case s.err == nil && IsCommand(s.path):
			all = append(all, s)
		}
	}
	if newer > 0 {
		notices = append(notices, fmt.Sprintf("skipped %d of the commands in %s: %v", newer, Folder(stateDir), errNewer))
	} else {
		sweepKept(stateDir, all)
	}
	slices.SortStableFunc(all, func(a, b *stored) int { return b.Seen.Compare(a.Seen) })
	commands = slices.Grow(commands, len(all))
	for i, s := range all {
		if i >= maxCommands {
			s.forget(stateDir)
		} else if s.hasSource { // Switching the branch back brings a missing one back.
			commands = append(commands, s.Command)
		}
	}
	return commands, notices
}

// load returns nil for a file that cannot be read.
func load(path string) *stored {
	data, seen, err := filesys.Read(path)
	if err != nil {
		return nil
	}
	c, err := decode(data)
	c.Seen = seen
	return &stored{c, path, err, filesys.Exists(c.Source)}
}

func (s stored) aged(stateDir string) bool {
	age := time.Since(s.Seen)
	return age > maxAge || age > maxKeptAge && KeptFolder(stateDir, s.Source) != ""
}

// forget is best effort: the command is skipped either way.
func (s stored) forget(stateDir string) {
	_ = os.Remove(s.path)
	_ = os.Remove(s.outputLink(stateDir))
}

// Forget removes a command that List returned.
func Forget(stateDir string, c Command) { stored{Command: c, path: c.Path(stateDir)}.forget(stateDir) }
