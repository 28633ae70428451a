package view

import (
	"fmt"
	"slices"
	"strconv"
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
func NewTimeline(p *Page, a Address) Content {
	if !a.Query.Has("save") {
		return &Timeline{p.LastSave()}
	}
	if i := slices.IndexFunc(p.Saves, func(s *model.Save) bool { return strconv.Itoa(s.Number) == a.Query.Get("save") }); i >= 0 {
		return &Timeline{p.Saves[i]}
	}
	return &NotFound{fmt.Sprintf("There is no save %q. The timeline has %s.", a.Query.Get("save"), model.Plural(len(p.Saves), "save"))}
}

// Recent lists the saves, newest first.
func (p *Page) Recent() []*model.Save { return reversed(p.Saves) }

// SaveName is a save's files in short.
func SaveName(s *model.Save) string {
	switch {
	case s.Start:
		return "Start"
	case len(s.Files) == 0:
		return "Rebuild"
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

// Fate is what a save did to one kernel.
func Fate(k model.Reached) Status {
	how := OutcomeTerm(k.Outcome).Text
	switch {
	case k.Effect == model.Deleted:
		return Status{Absent, "removed"}
	case k.Effect == model.Overtaken:
		return Status{Absent, "overtaken by a later save"}
	case k.State != model.Fresh:
		return Status{Mark(k.State), string(k.State)}
	case len(k.Changes) > 0:
		how += ", " + gpubin.Summarize(k.Changes)
	case k.Effect == model.ChangedCode:
		how += ", output changed"
	case k.Effect == model.ChangedHost:
		how += ", host code changed"
	case k.Effect == model.Mended:
		how += ", mended"
	}
	return Status{Good, how}
}
