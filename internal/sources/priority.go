package sources

import (
	"os"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// These keep the guess to a few milliseconds, since the save waits for it.
const (
	maxGuessedFiles = 4
	maxGuessedSize  = 256 << 10
	maxSearched     = 256 // kernel sources
)

// likelyKernels guesses whose code comes from the edited lines, if not all the kernels can start at once.
func likelyKernels(ws *workspace.Workspace, snapshot *model.Snapshot, change rebuild.Change) (names []string) {
	if len(change.Reach) <= min(ws.Slots(), ws.Config.MaxBackground) || len(change.Times) > maxGuessedFiles {
		return nil
	}
	var suspects why.Suspects
	for path := range change.Times {
		suspects = append(suspects, suspectsIn(ws, path)...)
	}
	for name := range change.Reach {
		k, shown := ws.Kernel(name), snapshot.Kernel(name)
		if shown != nil && suspects.Name(shown.Functions) || k != nil && len(change.Reach) <= maxSearched && suspects.AppearIn(k.Job.Source) {
			names = append(names, name)
		}
	}
	return names
}

func suspectsIn(ws *workspace.Workspace, path string) why.Suspects {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxGuessedSize {
		return nil
	}
	now, _ := os.ReadFile(path) // A wrong guess only costs time.
	version, known := ws.History.Baseline(path, digest.Of(now))
	if !known || version.Text.Size > maxGuessedSize {
		return nil
	}
	before, _ := ws.History.Text(version.Text)
	return why.SuspectsOf(before, now)
}
