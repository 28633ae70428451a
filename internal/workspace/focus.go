package workspace

import (
	"fmt"

	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// focus returns what the flag gives, or else kdev.toml, and the same as absolute globs.
func (w *Workspace) focus() (given, globs []string) {
	if len(w.Focus) > 0 {
		return w.Focus, lists.Map(w.Focus, filesys.QuoteGlob)
	}
	return w.Config.Focus, lists.Map(w.Config.Focus, func(glob string) string { return filesys.Abs(filesys.QuoteGlob(w.Root), glob) })
}

// findFocus notes the kernels whose source is in the focus, and those that read a header which the focus names by itself.
// A folder with no kernel's source in it stands for its headers.
func (w *Workspace) findFocus() {
	w.focused, w.focusNotices = nil, nil
	all, globs := w.focus()
	if len(all) > 0 {
		w.focused = map[string]bool{}
	}
	for i, given := range all {
		within := []string{globs[i], globs[i] + "/**"}
		names := namesOf(lists.Keep(w.Project.Kernels, func(k *project.Kernel) bool { return MatchesAny(within, w.Abs(k.Source)) }))
		if names == nil {
			names = w.Graph.Affected(filesys.Real(w.Abs(given)))
		}
		if len(names) == 0 && len(w.Focus) > 0 {
			w.focusNotices = append(w.focusNotices, fmt.Sprintf("--focus %s reaches no kernel; name a source, a header or a folder", w.Show(given)))
		} else if len(names) == 0 {
			w.focusNotices = append(w.focusNotices, fmt.Sprintf("%s:%d: focus %q reaches no kernel; name a source, a header or a folder", config.FileName, w.Config.FocusLine, given))
		}
		for _, name := range names {
			w.focused[name] = true
		}
	}
}

// InFocus reports whether a server may build a kernel that nobody has asked for.
func (w *Workspace) InFocus(k *project.Kernel) bool { return w.focused == nil || w.focused[k.Name] }
