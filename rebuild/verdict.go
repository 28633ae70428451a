package rebuild

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// maxListedFiles keeps a branch switch from filling every snapshot.
const maxListedFiles = 200

// view sums up a changeSet as it stands.
func (w *changeSet) view(ws *workspace.Workspace, ports []*Port) *model.Save {
	if !w.touched {
		return w.shown
	}
	s := &model.Save{Number: w.number, Time: w.time, Reached: len(w.items), Diff: w.diff, Exec: w.exec, Stage: model.Done, Effect: model.NoEffect}
	for _, path := range w.paths[:min(len(w.paths), maxListedFiles)] {
		s.Files = append(s.Files, ws.Show(path))
	}
	var t totals
	for _, m := range w.items {
		t.add(s, m, ports)
	}
	switch {
	case s.Pending > t.early:
		s.Stage = model.Working
	case s.Pending > 0:
		s.Stage = model.Judged
	case w.superseded:
		s.Stage = model.Superseded
	}
	switch {
	case s.Error != nil:
		s.Effect = model.Broke
	case t.codeChanged:
		s.Effect = model.ChangedCode
	case s.Stage == model.Working || s.Left > 0 || t.preview:
		s.Effect = model.Undecided
	}
	if s.Pending == 0 {
		s.Duration = time.Since(w.time)
		if w.shown != nil && w.shown.Pending == 0 {
			s.Duration = w.shown.Duration
		}
	}
	s.Verdict = subject(w, s) + t.predicate(w, s)
	w.shown, w.touched = s, false
	return s
}

// totals is what a changeSet's kernels add up to, beyond what a Save holds.
type totals struct {
	changes              []model.Delta
	early, unavailable   int
	codeChanged, preview bool
}

func (t *totals) add(s *model.Save, m *item, ports []*Port) {
	k, known := m.final, true
	switch {
	case k == nil:
		k = m.state.view(ports)
		s.Pending++
		if known = k.Early != ""; known {
			t.early, t.preview = t.early+1, t.preview || k.Early == model.Preview
		}
	case k.State == model.Failed:
		s.Failures++
	case k.State != model.Fresh:
		s.Left, known = s.Left+1, false
		if k.State == model.Unavailable {
			t.unavailable++
		}
	case k.Outcome == model.Compiled:
		s.Compiles++
	case k.Outcome == model.Cutoff:
		s.Cutoffs++
	default:
		s.Hits++
	}
	reached := model.Reached{Name: k.Name, State: k.State, Outcome: k.Outcome}
	if known && s.Error == nil {
		if s.Error = model.FirstError(k.Diagnostics); s.Error == nil && k.State == model.Failed {
			s.Error = &model.Diagnostic{Severity: model.Error, Message: k.Reason}
		}
	}
	if known && k.CodeChanged && k.State != model.Failed {
		reached.Changes = changes(k.Functions)
		t.changes, t.codeChanged = append(t.changes, reached.Changes...), true
	}
	s.Kernels = append(s.Kernels, reached)
}

func subject(w *changeSet, s *model.Save) string {
	switch {
	case len(w.paths) == 0:
		return model.Plural(s.Reached, "kernel")
	case len(w.paths) > 1:
		return fmt.Sprintf("%s and %d more reach %s", filepath.Base(w.paths[0]), len(w.paths)-1, model.Plural(s.Reached, "kernel"))
	}
	return filepath.Base(w.paths[0]) + " reaches " + model.Plural(s.Reached, "kernel")
}

func (t *totals) predicate(w *changeSet, s *model.Save) string {
	var parts []string
	add := func(when bool, format string, n int) {
		if when {
			parts = append(parts, fmt.Sprintf(format, n))
		}
	}
	good := s.Hits + s.Cutoffs + s.Compiles
	add(s.Failures > 0, "%d failed", s.Failures)
	switch {
	case s.Stage == model.Working:
		add(true, "%d to go", s.Pending)
	case len(w.paths) == 0:
		add(s.Compiles > 0, "%d compiled", s.Compiles)
		add(good > s.Compiles, "%d from the cache", good-s.Compiles)
	case s.Error != nil && s.Failures == 0:
		parts = append(parts, "it does not compile")
	case len(t.changes) > 0:
		parts = append(parts, gpubin.Summarize(t.changes))
	case t.codeChanged:
		parts = append(parts, "the output changed, but no entry point that kdev can read")
	case good+t.early == s.Reached && s.Reached > 0:
		parts = append(parts, "no machine code changed")
	case good+t.early > 0:
		add(true, "no machine code changed in %d", good+t.early)
	}
	add(t.unavailable > 0, "%d unavailable", t.unavailable)
	add(s.Left > t.unavailable && !w.superseded, "%d left stale until asked for", s.Left-t.unavailable)
	add(s.Left > t.unavailable && w.superseded, "%d overtaken by a later save", s.Left-t.unavailable)
	if len(parts) == 0 {
		return ""
	}
	if t.preview && s.Stage == model.Judged {
		return ": " + strings.Join(parts, "; ") + " (preview)"
	}
	return ": " + strings.Join(parts, "; ")
}
