package live

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// Narrator words what has changed in processes since it last saw them.
type Narrator struct {
	told map[string]string // by process and function
}

// News returns a line for each thing that is new. The functions of one process that share a line are named together.
func (n *Narrator) News(processes []model.Process) (lines []string) {
	if n.told == nil {
		n.told = map[string]string{}
	}
	for _, p := range processes {
		var order []line
		names := map[line][]string{}
		for _, f := range p.Functions {
			key := fmt.Sprint(p.Run, p.PID, f.Kernel, f.Symbol)
			if f.Pending {
				continue
			}
			l := describe(p, f, n.told[key+" swapped"] != "")
			if state := fmt.Sprint(l, f.Code); state != n.told[key] && l.head != "" {
				if names[l] == nil {
					order = append(order, l)
				}
				names[l] = append(names[l], f.Name)
			}
			switch n.told[key] = fmt.Sprint(l, f.Code); f.Verdict {
			case model.CodeSwapped:
				n.told[key+" swapped"] = f.Code
			case model.CodeCurrent:
				delete(n.told, key+" swapped")
			default:
			}
		}
		for _, l := range order {
			slices.Sort(names[l])
			lines = append(lines, strings.TrimSuffix(l.head+": "+model.Some(slices.Compact(names[l]), maxNames)+l.tail, ": "))
		}
		for _, problem := range append(failures(p), p.Problems...) {
			if key := fmt.Sprint(p.Run, p.PID, problem); n.told[key] == "" {
				n.told[key], lines = problem, append(lines, fmt.Sprintf("process %d: %s", p.PID, problem))
			}
		}
	}
	return lines
}

const maxNames = 4

// line is a message, before and after the names of its functions.
type line struct{ head, tail string }

func describe(p model.Process, f model.Launched, wasSwapped bool) line {
	from := ""
	if f.Source != "" {
		from = " (" + f.Source + ")"
	}
	switch {
	case f.Verdict == model.CodeSwapped:
		return line{fmt.Sprintf("swapped into %d", p.PID), from}
	case f.Verdict == model.CodeCurrent && wasSwapped:
		return line{fmt.Sprintf("swapped into %d", p.PID), from + ", back to the code that it started with"}
	case f.Verdict == model.CodeCurrent:
		return line{}
	case f.Restart != "":
		return line{fmt.Sprintf("restart needed for %d", p.PID), from + ": " + f.Restart}
	case f.Verdict == model.CodeStale && p.Live && p.Running:
		return line{fmt.Sprintf("restart needed for %d, which still runs old code", p.PID), from + ": " + f.Reason}
	case f.Verdict == model.CodeStale && p.Running:
		return line{fmt.Sprintf("process %d runs old code", p.PID), from + " is stale: " + f.Reason}
	case f.Verdict == model.CodeUnknown && p.Live && p.Running:
		return line{fmt.Sprintf("cannot swap into %d", p.PID), from + ": " + f.Reason}
	}
	return line{}
}

func failures(p model.Process) (problems []string) {
	for _, f := range p.Functions {
		if f.Failures > 0 {
			problems = append(problems, fmt.Sprintf("a launch of %s failed: %s", f.Name, f.Error))
		}
	}
	return problems
}

// Summary words what processes that have ended ran, other than current code.
func Summary(processes []model.Process) (lines []string) {
	for _, p := range processes {
		var unknown []string
		reason := ""
		for _, f := range p.Functions {
			switch f.Verdict {
			case model.CodeStale:
				lines = append(lines, fmt.Sprintf("process %d ran old code: %s (%s) is stale after %s: %s", p.PID, f.Name, f.Source, f.Count(), f.Reason))
			case model.CodeUnknown:
				unknown, reason = append(unknown, f.Name), f.Reason
			default:
			}
		}
		if len(unknown) > 0 {
			lines = append(lines, fmt.Sprintf("process %d: whether %s ran current code is unknown: %s", p.PID, model.Some(slices.Compact(unknown), maxNames), reason))
		}
	}
	return slices.Compact(lines)
}
