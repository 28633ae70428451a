package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// maxSourceDiff is more than anyone reads of one save.
const maxSourceDiff = 32 << 10

// SourceDiff notes the versions of a save's files in the history, and returns the start of their unified diff.
// A file whose content kdev saw before since was only touched, and is left out.
func (w *Workspace) SourceDiff(ctx context.Context, paths []string, since time.Time) string {
	var diff string
	for _, path := range paths {
		if ctx.Err() != nil {
			return ""
		}
		path = filesys.Real(path)
		now, ok := w.History.See(path)
		if !ok || len(diff) >= maxSourceDiff || now.Seen.Before(since) {
			continue
		}
		baseline, _ := w.History.Baseline(path, now.Text.Sum)
		before, errBefore := w.History.Text(baseline.Text)
		after, errAfter := w.History.Text(now.Text)
		if errBefore == nil && errAfter == nil && !slices.Contains(after, 0) {
			diff += udiff.Unified(w.Show(path), w.Show(path), string(before), string(after))
		}
	}
	return strings.ToValidUTF8(diff[:min(len(diff), maxSourceDiff)], "\uFFFD")
}
