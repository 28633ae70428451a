package recorded

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// keptGrace spares a copy whose command is yet to be saved.
const keptGrace = time.Hour

func keptRoot(stateDir string) string { return filepath.Join(stateDir, "kept") }

// KeptFolder returns the copy of a temporary folder that holds source, or "" for an ordinary source.
func KeptFolder(stateDir, source string) string {
	rest, kept := strings.CutPrefix(source, keptRoot(stateDir)+"/")
	if !kept {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return filepath.Join(keptRoot(stateDir), name)
}

// Keep copies files, given by their names in the temporary folder from, and returns the folder of the
// copy. It is named after their tokens, so all renderings of one source share the first copy.
func Keep(stateDir, from string, names []string) (string, error) {
	texts := map[string][]byte{}
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return "", &fs.PathError{Op: "keep", Path: name, Err: fs.ErrInvalid}
		}
		text, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return "", err
		}
		texts[filepath.Clean(name)] = text
	}
	var identity []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		identity = append(identity, name, cpp.Fingerprint(texts[name]).String())
	}
	folder := filepath.Join(keptRoot(stateDir), digest.Name(identity...))
	for name, text := range texts {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := filesys.ReplacePrivate(path, text); err != nil {
				return "", err
			}
		}
	}
	return folder, nil
}

// sweepKept removes the copies that no command compiles.
func sweepKept(stateDir string, commands []*stored) {
	used := map[string]bool{}
	for _, c := range commands {
		used[KeptFolder(stateDir, c.Source)] = true
	}
	entries, _ := os.ReadDir(keptRoot(stateDir)) // Most projects have none.
	for _, entry := range entries {
		folder := filepath.Join(keptRoot(stateDir), entry.Name())
		if info, err := entry.Info(); err == nil && !used[folder] && time.Since(info.ModTime()) > keptGrace {
			_ = os.RemoveAll(folder)
		}
	}
}
