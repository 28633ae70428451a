package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
)

// told holds the warnings and notes that `kdev wait` has printed, so that it prints each once.
// A nil one has told nothing, and keeps nothing.
type told struct {
	Sums []string `json:"sums"` // the latest last
}

const maxTold = 5000

func (a *app) toldFile() statefile.File[told] {
	return statefile.File[told]{Path: filepath.Join(a.stateDir(), "told.json"), Format: 1}
}

// tellOnce makes this command pass over what an earlier one has told. save stores what it adds. If either fails, that is told again.
func (a *app) tellOnce() (save func()) {
	before, err := a.toldFile().Load()
	debuglog.Ignore(err, "read what was told")
	a.told = &before
	return func() {
		debuglog.Ignore(a.toldFile().Save(told{a.told.Sums[max(len(a.told.Sums)-maxTold, 0):]}), "store what was told")
	}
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

// savedAt words when a file was last written, or gives "".
func savedAt(path string) string {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime().UTC().String()
	}
	return ""
}
