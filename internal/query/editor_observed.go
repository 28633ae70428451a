package query

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
)

// observed words the times of some instances of a definition, and whether the running programs have them.
func (c *composition) observed(f *file, instances []instance) (parts []string) {
	var timings []model.Timing
	for _, in := range instances {
		for _, t := range c.timesOf(f, in.kernel) {
			if t.Symbol == in.Symbol && !slices.ContainsFunc(timings, func(seen model.Timing) bool { return seen.Symbol == t.Symbol && seen.Shape == t.Shape }) {
				timings = append(timings, t)
			}
		}
	}
	if len(timings) > 0 {
		// Trouble comes first, and then the launch that takes longest.
		weight := func(t model.Timing) float64 {
			if t.Verdict != "" && t.Fails() {
				return math.Inf(1)
			}
			return t.AfterUS
		}
		part := timeOf(slices.MaxFunc(timings, func(a, b model.Timing) int { return cmp.Compare(weight(a), weight(b)) }))
		if len(timings) > 1 {
			part += fmt.Sprintf(" (the worst of %d captures)", len(timings))
		}
		parts = append(parts, part)
	}
	return append(parts, c.running(instances))
}

func (c *composition) timesOf(f *file, k *model.Kernel) []model.Timing {
	timings, asked := c.times[k.Name]
	if !asked {
		if series := live.Series(c.ws, k.Name, k.Source); len(series) > 0 {
			timings, _ = ask(c, f, c.storedTimes(k, series), true, false)
		}
		c.times[k.Name] = timings
	}
	return timings
}

// timeOf compares with the captured build.
func timeOf(t model.Timing) string {
	switch {
	case t.Verdict == "":
		return model.Microseconds(t.AfterUS) + " µs"
	case t.Verdict == model.Crashed:
		return "crashed in replay"
	case t.BeforeUS == 0 || t.Verdict == model.UnknownSpeed:
		return "time unknown"
	}
	return fmt.Sprintf("%s → %s µs since the capture (%s, outputs %s)", model.Microseconds(t.BeforeUS), model.Microseconds(t.AfterUS), t.Verdict, t.Outputs)
}

// running gives the worst verdict of the running processes that launched one of some instances, or "" if none did.
func (c *composition) running(instances []instance) string {
	order := []model.CodeVerdict{model.CodeCurrent, model.CodeSwapped, model.CodeUnknown, model.CodeStale}
	worst, pid := -1, 0
	for _, p := range c.Processes {
		for _, launched := range p.Functions {
			if !p.Running || !slices.ContainsFunc(instances, func(in instance) bool {
				return in.Symbol == launched.Symbol && (launched.Kernel == in.kernel.Name || launched.Kernel == in.kernel.Source)
			}) {
				continue
			}
			verdict := launched.Verdict
			for path, f := range c.files { // Processes are judged a moment after a save.
				if text, read := launched.Texts[path]; read && f != nil && !bytes.Equal(text, f.text) {
					verdict = model.CodeUnknown
				}
			}
			if rank := slices.Index(order, verdict); rank > worst {
				worst, pid = rank, p.PID
			}
		}
	}
	if worst < 0 {
		return ""
	}
	return fmt.Sprintf([]string{"process %d runs this", "swapped into process %d", "unknown whether process %d runs this", "process %d runs old code"}[worst], pid)
}
