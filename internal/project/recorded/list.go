package recorded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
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
	seen time.Time
}

// List returns the stored commands, the last seen first, and removes those that have aged out.
func List(stateDir string) (commands []Command, notices []string) {
	entries, err := os.ReadDir(Folder(stateDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		notices = append(notices, fmt.Sprintf("cannot read the recorded commands: %v", err))
	}
	var all []stored
	newer := 0
	for _, entry := range entries {
		path := filepath.Join(Folder(stateDir), entry.Name())
		data, seen, err := read(path)
		if err != nil {
			continue
		}
		c, err := decode(data)
		switch s := (stored{c, path, seen}); {
		case errors.Is(err, errNewer):
			newer++
		case s.aged(stateDir):
			s.forget(stateDir)
		case err == nil && IsCommand(path):
			all = append(all, s)
		}
	}
	if newer > 0 {
		notices = append(notices, fmt.Sprintf("skipped %d of the commands in %s: %v", newer, Folder(stateDir), errNewer))
	} else {
		sweepKept(stateDir, all)
	}
	slices.SortStableFunc(all, func(a, b stored) int { return b.seen.Compare(a.seen) })
	for i, s := range all {
		if i >= maxCommands {
			s.forget(stateDir)
		} else if _, err := os.Stat(s.Source); err == nil { // Switching the branch back brings a missing one back.
			commands = append(commands, s.Command)
		}
	}
	return commands, notices
}

func (s stored) aged(stateDir string) bool {
	age := time.Since(s.seen)
	return age > maxAge || age > maxKeptAge && KeptFolder(stateDir, s.Source) != ""
}

// forget is best effort: the command is skipped either way.
func (s stored) forget(stateDir string) {
	_ = os.Remove(s.path)
	_ = os.Remove(s.outputLink(stateDir))
}

// LastSeen returns the file of a command that List returned, and when a build last ran it.
func LastSeen(stateDir string, c Command) (path string, seen time.Time) {
	path = c.path(stateDir)
	if info, err := os.Stat(path); err == nil {
		seen = info.ModTime()
	}
	return path, seen
}

// Forget removes a command that List returned.
func Forget(stateDir string, c Command) { stored{Command: c, path: c.path(stateDir)}.forget(stateDir) }
