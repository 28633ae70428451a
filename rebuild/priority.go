package rebuild

import (
	"os"
	"slices"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// These keep the guess to a few milliseconds, since the loop waits for it.
const (
	maxGuessedFiles = 4
	maxGuessedSize  = 256 << 10
	maxSearched     = 256 // kernel sources
)

// prioritise ranks first the kernels whose code is likely to come from the edited lines.
func (l *Loop) prioritise(w *wave, entries []*entry) {
	if len(entries) <= min(l.ws.Slots(), w.turns) || len(w.paths) > maxGuessedFiles {
		return
	}
	var suspects why.Suspects
	for _, path := range w.paths {
		suspects = append(suspects, l.suspects(path)...)
	}
	found := false
	for _, e := range entries {
		if suspects.Name(e.shown.Functions) || len(entries) <= maxSearched && suspects.AppearIn(e.kernel.Job.Source) {
			e.rank, found = min(e.rank, involved), true
		}
	}
	if !found {
		l.repeatLastSave(w)
	}
}

func (l *Loop) suspects(path string) why.Suspects {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxGuessedSize {
		return nil
	}
	now, _ := os.ReadFile(path) // A wrong guess only costs time.
	version, known := l.ws.History.Baseline(path, digest.Of(now))
	if !known || version.Text.Size > maxGuessedSize {
		return nil
	}
	before, _ := l.ws.History.Text(version.Text)
	return why.SuspectsOf(before, now)
}

// repeatLastSave ranks first the kernels whose machine code changed when one of these files was last saved.
func (l *Loop) repeatLastSave(w *wave) {
	for _, earlier := range slices.Backward(l.waves) {
		if !slices.ContainsFunc(earlier.paths, func(path string) bool { return slices.Contains(w.paths, path) }) {
			continue
		}
		for _, m := range earlier.members {
			if m.final != nil && m.final.CodeChanged {
				m.entry.rank = min(m.entry.rank, involved)
			}
		}
		return
	}
}
