package view

import (
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
)

// Processes is the view of what programs launched.
type Processes struct{}

func (*Processes) heading() (Path, string) { return ProcessesPath, "Processes" }

// CodeStatus words the verdict on a function of a process.
func CodeStatus(p model.Process, f model.Launched) Status {
	switch {
	case f.Verdict == model.CodeSwapped:
		return Status{Good, fmt.Sprint("swapped into ", p.PID)}
	case f.Verdict == model.CodeCurrent:
		return Status{Good, "current"}
	case f.Pending:
		return Status{Working, "swapping"}
	case f.Verdict == model.CodeStale:
		return Status{Warning, "stale"}
	}
	return Status{Unknown, "unknown"}
}

func (p *Page) runsOldCode() bool {
	return slices.ContainsFunc(p.Processes, func(process model.Process) bool {
		return process.Running && slices.ContainsFunc(process.Functions, func(f model.Launched) bool { return f.Verdict == model.CodeStale && !f.Pending })
	})
}

// SaveOutcomes are what came of a save beyond the build: its timings, and for the latest, what running programs make of it.
func (p *Page) SaveOutcomes(s *model.Save) (all []Status) {
	timings := p.Timings[s.Number]
	for i, line := range model.TimingLines(timings) {
		all = append(all, Status{timingMark(timings[i]), line})
	}
	for _, process := range p.Processes {
		for _, f := range process.Functions {
			status := CodeStatus(process, f)
			switch {
			case !process.Running || s != p.LastSave() || f.Pending:
			case f.Verdict == model.CodeSwapped:
				all = append(all, Status{status.Mark, f.Name + " " + status.Text})
			case f.Restart != "":
				all = append(all, Status{Warning, fmt.Sprintf("restart needed for %d: %s", process.PID, f.Restart)})
			case f.Verdict == model.CodeStale:
				all = append(all, Status{Warning, fmt.Sprintf("process %d runs the old code of %s", process.PID, f.Name)})
			}
		}
	}
	const maxShown = 8
	return First(slices.Compact(all), maxShown).Shown
}

func timingMark(t model.Timing) Mark {
	switch {
	case t.Verdict == model.Crashed || t.Outputs == model.Different:
		return Bad
	case t.Verdict == model.Slower:
		return Warning
	case t.Verdict == model.UnknownSpeed:
		return Unknown
	case t.Verdict == model.Faster:
		return Good
	}
	return Same
}
