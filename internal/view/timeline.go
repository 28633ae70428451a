package view

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// Timeline is the view of the saves.
type Timeline struct {
	Chosen *model.Save // nil if there is none
}

func (*Timeline) heading() (Path, string) { return TimelinePath, "Timeline" }

// NewTimeline shows the save that an address names, or else the latest.
func NewTimeline(p *Page, a Address) *Timeline {
	if i := slices.IndexFunc(p.Saves, func(s *model.Save) bool { return s.Number == a.Number("save") }); i >= 0 && a.Query.Has("save") {
		return &Timeline{p.Saves[i]}
	}
	return &Timeline{p.LastSave()}
}

// Recent lists the saves, newest first.
func (p *Page) Recent() []*model.Save { return reversed(p.Saves) }

// SaveName is a save's files in short.
func SaveName(s *model.Save) string {
	if len(s.Files) == 0 {
		return "Start"
	}
	return Base(model.Some(s.Files, 1))
}

// ExecStatus is how a run of the --exec command went.
func ExecStatus(e *model.Exec) Status {
	switch {
	case e.Running:
		return Status{Working, "running"}
	case e.Exit != 0:
		return Status{Bad, "exit " + Number(e.Exit) + " after " + Duration(e.Duration)}
	}
	return Status{Good, "passed in " + Duration(e.Duration)}
}

// DiffLine is a line of a unified diff. Its Change is "" for a heading.
type DiffLine struct {
	Change model.Change
	Text   string
}

// DiffLines splits a unified diff, keeping one heading for each file and one for each hunk.
func DiffLines(diff string) (lines []DiffLine) {
	raw := strings.Split(strings.TrimSuffix(strings.ReplaceAll(diff, "\r\n", "\n"), "\n"), "\n")
	for i := 0; i < len(raw); i++ {
		if file, ok := strings.CutPrefix(raw[i], "--- "); ok && i+1 < len(raw) && raw[i+1] == "+++ "+file {
			lines, i = append(lines, DiffLine{Text: file}), i+1
		} else if raw[i] != "" {
			lines = append(lines, DiffLine{map[byte]model.Change{'+': model.Added, '-': model.Removed, ' ': model.Same}[raw[i][0]], raw[i]})
		}
	}
	return lines
}

// Fate words what a save did to one kernel.
func Fate(k model.Reached) string {
	switch {
	case k.State != model.Fresh:
		return string(k.State)
	case len(k.Changes) > 0:
		return string(k.Outcome) + ", " + gpubin.Summarize(k.Changes)
	}
	return string(k.Outcome)
}
