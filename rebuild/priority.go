package rebuild

import "slices"

// prioritise ranks first the kernels whose machine code changed when one of these files was last saved.
func (l *Loop) prioritise(w *wave, entries []*entry) {
	if len(entries) < 2 || len(w.paths) > maxListedFiles {
		return
	}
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
