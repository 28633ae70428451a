package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// told holds the warnings and notes that `kdev wait` has printed, so that it prints each once.
// A nil one has told nothing, and keeps nothing.
type told struct {
	Version int      `json:"version"`
	Sums    []string `json:"sums"` // the latest last

	path string
}

const (
	toldVersion = 1
	maxTold     = 5000
)

func (a *app) loadTold() *told {
	t := &told{path: filepath.Join(workspace.StateDir(a.options.Store, a.options.Root), "told.json")}
	if data, err := os.ReadFile(t.path); err != nil || json.Unmarshal(data, t) != nil || t.Version != toldVersion {
		t.Version, t.Sums = toldVersion, nil
	}
	return t
}

// isNew reports whether something is yet to be told, and takes it that it now will be.
func (t *told) isNew(fields ...string) bool {
	if t == nil {
		return true
	}
	sum := digest.OfFields(fields...).String()[:16]
	if slices.Contains(t.Sums, sum) {
		return false
	}
	t.Sums = append(t.Sums, sum)
	return true
}

func (t *told) save() {
	t.Sums = t.Sums[max(len(t.Sums)-maxTold, 0):]
	if data, err := json.Marshal(t); err == nil {
		_ = filesys.ReplacePrivate(t.path, data) // At worst, it is told again.
	}
}

// savedAt words when a file was last written, or gives "".
func savedAt(path string) string {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime().UTC().String()
	}
	return ""
}
