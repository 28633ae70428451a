package rebuild

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// files names a save's files in short.
func (set *changeSet) files() string { return model.Some(lists.Map(set.paths, filepath.Base), 1) }

// subject is the start of a verdict: "reduce.cuh reaches 6 kernels".
func (set *changeSet) subject(s *model.Save) string {
	switch kernels := model.Plural(s.Reached, "kernel"); {
	case set.start || len(set.paths) == 0:
		return kernels
	case len(set.paths) > 1:
		return set.files() + " reach " + kernels
	default:
		return set.files() + " reaches " + kernels
	}
}

// predicate is the rest of it: ": 2 functions changed; 1 new warning".
func (t *totals) predicate(set *changeSet, s *model.Save) string {
	var parts []string
	add := func(text string) {
		if text != "" {
			parts = append(parts, text)
		}
	}
	count := func(n int, what string) {
		if n > 0 {
			add(fmt.Sprint(n, " ", what))
		}
	}
	count(s.Failures, "failed")
	switch {
	case s.Stage == model.Working:
		count(s.Pending, "to go")
	case set.start || len(set.paths) == 0:
		count(s.Compiles, "compiled")
		count(s.Hits+s.Cutoffs, "from the cache")
		if set.start && len(set.paths) > 0 {
			add(set.files() + " changed since the last run")
		}
		if t.effects[model.ChangedCode] > 0 {
			add(t.code(s))
		}
	case s.Effect == model.ChangedHost && t.preview:
		add("only host code changed")
	default:
		add(t.code(s))
	}
	if s.Effect == model.ChangedHost && !t.preview {
		add("host code changed")
	}
	count(t.mended, "mended")
	if n := t.effects[model.Deleted]; n > 0 {
		add(model.Plural(n, "kernel") + " removed")
	}
	if len(t.warnings) > 0 {
		add(model.Plural(len(t.warnings), "new warning"))
	}
	count(t.unavailable, "unavailable")
	count(s.Left-t.unavailable-t.effects[model.Overtaken], "left stale until asked for")
	count(t.effects[model.Overtaken], "overtaken by a later save")
	if set.wrongPreview {
		add("the preview was wrong")
	}
	count(t.unseen, "more may change")
	switch {
	case len(parts) == 0:
		return ""
	case t.preview && s.Stage == model.Judged:
		return ": " + strings.Join(parts, "; ") + " (preview)"
	}
	return ": " + strings.Join(parts, "; ")
}

// code words what became of the machine code, or is "" if nothing is known of it.
func (t *totals) code(s *model.Save) string {
	switch known := s.Hits + s.Cutoffs + s.Compiles + t.early; {
	case s.Error != nil && s.Failures == 0:
		return "it does not compile"
	case len(t.changes) > 0:
		return gpubin.Summarize(t.changes)
	case t.effects[model.ChangedCode] > 0:
		return "the output changed, but no entry point that kdev can read"
	case known == 0:
		return ""
	case known == s.Reached:
		return "no machine code changed"
	default:
		return fmt.Sprint("no machine code changed in ", known)
	}
}
