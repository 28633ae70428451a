// Package recorded stores the commands that the launcher has seen, one file for each.
package recorded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/digest"
)

const (
	version = 1
	ending  = ".cmd"
	// maxAge outlasts a holiday, and forgets a build that is no longer used.
	maxAge = 14 * 24 * time.Hour
	// refreshAfter is how old a file's time may get before Save renews it. It spares nearly every call a write.
	refreshAfter = 24 * time.Hour
	// maxCommands holds the largest known build, some 2,000 shader variants, in several configurations.
	maxCommands = 10_000
)

// Command is one compile as the launcher saw it.
type Command struct {
	Dir    string   // absolute
	Args   []string // Args[0] is the compiler
	Env    []string // only what the compiler obeys, and PATH
	Source string   // absolute
	Output string   // absolute
	Name   string   // optional: what to call a temporary source that was kept
}

// Folder is where the commands of stateDir are stored.
func Folder(stateDir string) string { return filepath.Join(stateDir, "commands") }

// Save stores c in place of any command with the same folder, source and output.
func Save(stateDir string, c Command) error {
	path := filepath.Join(Folder(stateDir), c.identity()+ending)
	data := encode(c)
	old, seen, err := read(path)
	if err == nil {
		if bytes.Equal(old, data) {
			if now := time.Now(); now.Sub(seen) > refreshAfter {
				return os.Chtimes(path, now, now)
			}
			return nil
		}
		if _, err := decode(old); errors.Is(err, errNewer) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return write(path, data)
}

// identity leaves out the names that a JIT or a build script makes up anew for each run.
// The arguments then tell the variants of one source apart.
func (c Command) identity() string {
	dir, output := c.Dir, c.Output
	// A whole project may live in the temporary folder: its outputs are as lasting as its sources.
	scratch := func(path string) bool { return scratchOf(path) != "" && scratchOf(path) != scratchOf(c.Source) }
	if !scratch(output) {
		return digest.OfFields(dir, c.Source, output).String()[:32]
	}
	if scratch(dir) {
		dir = ""
	}
	fields := []string{dir, c.Source, ""}
	for _, arg := range c.Args {
		if !strings.Contains(arg, scratchOf(output)) && !strings.HasSuffix(arg, filepath.Base(output)) {
			fields = append(fields, arg)
		}
	}
	return digest.OfFields(fields...).String()[:32]
}

// scratchOf returns the entry of a temporary folder that holds path, or "".
func scratchOf(path string) string {
	for _, temp := range []string{filepath.Clean(os.TempDir()), "/tmp", "/var/tmp", "/dev/shm"} {
		if rest, ok := strings.CutPrefix(path, temp+"/"); ok {
			first, _, _ := strings.Cut(rest, "/")
			return temp + "/" + first
		}
	}
	return ""
}

// List returns the stored commands, the last seen first, and removes those that have aged out.
func List(stateDir string) (commands []Command, notices []string) {
	entries, err := os.ReadDir(Folder(stateDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		notices = append(notices, fmt.Sprintf("cannot read the recorded commands: %v", err))
	}
	type stored struct {
		Command
		path string
		seen time.Time
	}
	var all []stored
	newer := 0
	for _, entry := range entries {
		path := filepath.Join(Folder(stateDir), entry.Name())
		data, seen, err := read(path)
		if err != nil {
			continue
		}
		switch c, err := decode(data); {
		case errors.Is(err, errNewer):
			newer++
		case time.Since(seen) > maxAge:
			_ = os.Remove(path) // It is skipped either way.
		case err == nil && IsCommand(path):
			// The file of a missing source stays: switching the branch back brings it back.
			if _, err := os.Stat(c.Source); err == nil {
				all = append(all, stored{c, path, seen})
			}
		}
	}
	if newer > 0 {
		notices = append(notices, fmt.Sprintf("skipped %d of the commands in %s: %v", newer, Folder(stateDir), errNewer))
	}
	slices.SortStableFunc(all, func(a, b stored) int { return b.seen.Compare(a.seen) })
	for i, s := range all {
		if i < maxCommands {
			commands = append(commands, s.Command)
		} else {
			_ = os.Remove(s.path)
		}
	}
	return commands, notices
}

// IsCommand tells a finished file in Folder from one that is being written.
func IsCommand(path string) bool { return strings.HasSuffix(path, ending) }
