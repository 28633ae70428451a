package workspace

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// focus returns absolute paths and globs: those of the flag, or else of kdev.toml.
func (w *Workspace) focus() (globs []string) {
	for _, path := range w.Focus {
		globs = append(globs, filesys.QuoteGlob(path))
	}
	for _, glob := range w.Config.Focus {
		if len(w.Focus) == 0 && filepath.IsAbs(glob) {
			globs = append(globs, filepath.Clean(glob))
		} else if len(w.Focus) == 0 {
			globs = append(globs, filepath.Join(filesys.QuoteGlob(w.Root), glob))
		}
	}
	return globs
}

// findFocus notes the kernels whose source is in the focus, and those that read a header which the focus names by itself.
// A folder with no kernel's source in it stands for its headers.
func (w *Workspace) findFocus() {
	w.focused, w.focusNotices = nil, nil
	for i, glob := range w.focus() {
		if w.focused == nil {
			w.focused = map[string]bool{}
		}
		var names []string
		for _, k := range w.Project.Kernels {
			if MatchesAny([]string{glob, glob + "/**"}, w.Abs(k.Source)) {
				names = append(names, k.Name)
			}
		}
		given := slices.Concat(w.Focus, w.Config.Focus)[i]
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
