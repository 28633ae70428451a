package view

import (
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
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
	timings, changed := p.Timings[s.Number], changedKernels(s)
	for i, line := range model.TimingLines(timings) {
		all = append(all, Status{timingMark(timings[i]), line})
	}
	if len(timings) == 0 && s == p.LastSave() && s.Pending == 0 && len(changed) > 0 {
		all = append(all, Status{Unknown, "Speed and outputs have not been compared. kdev does that on the launches that `kdev run --capture` stores"})
	}
	for _, process := range p.Processes {
		for _, f := range process.Functions {
			status := CodeStatus(process, f)
			switch {
			case !process.Running || s != p.LastSave():
			case f.Pending:
				all = append(all, Status{Working, fmt.Sprintf("process %d gets the new code of %s at its next launch", process.PID, f.Name)})
			case f.Verdict == model.CodeSwapped:
				all = append(all, Status{status.Mark, f.Name + " " + status.Text})
			case f.Restart != "":
				all = append(all, Status{Warning, fmt.Sprintf("restart needed for %d: %s", process.PID, f.Restart)})
			case f.Verdict == model.CodeStale:
				all = append(all, Status{Warning, fmt.Sprintf("process %d runs the old code of %s", process.PID, f.Name)})
			case !changed[f.Kernel]:
			case f.Verdict == model.CodeCurrent:
				all = append(all, Status{Good, fmt.Sprintf("process %d runs the current code of %s", process.PID, f.Name)})
			default:
				all = append(all, Status{Unknown, fmt.Sprintf("kdev cannot tell which code of %s process %d runs: %s", f.Name, process.PID, f.Reason)})
			}
		}
	}
	// What needs attention is never among those left out.
	const maxShown = 8
	all = slices.Compact(all)
	slices.SortStableFunc(all, func(a, b Status) int {
		return lists.TrueFirst(a.Mark == Bad || a.Mark == Warning, b.Mark == Bad || b.Mark == Warning)
	})
	if few := First(all, maxShown); few.More > 0 {
		return append(few.Shown, Status{Info, fmt.Sprintf("and %d more, in `kdev ps` and `kdev time`", few.More)})
	}
	return all
}

func changedKernels(s *model.Save) map[string]bool {
	changed := map[string]bool{}
	for _, k := range s.Kernels {
		if k.Effect == model.ChangedCode {
			changed[k.Name] = true
		}
	}
	return changed
}

// observesAny reports whether a running process has launched a function of one of some kernels.
func (p *Page) observesAny(kernels map[string]bool) bool {
	return slices.ContainsFunc(p.Processes, func(process model.Process) bool {
		return process.Running && slices.ContainsFunc(process.Functions, func(f model.Launched) bool { return kernels[f.Kernel] })
	})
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
