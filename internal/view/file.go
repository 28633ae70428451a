package view

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// linesAtOnce keeps a generated table of a million lines from freezing the browser.
const linesAtOnce = 4000

// File is the view of one source file.
type File struct {
	Name    string
	Address Address
	Text    Answer[[]Line] // nil until it has been read
	Reach   Reach
	Kernel  *model.Kernel // whose compiler's view is shown; nil if no kernel reads the file
	Marks   Answer[*model.Source]
	Notices []model.Notice // about lines of this file
	Asked   int            // the line that Why is about, or 0
	Why     Answer[*model.WhyReport]
}

func (v *File) heading() (Path, string) { return KernelsPath, Base(v.Name) }

// Reach is the kernels that read a file, and what rebuilding them would take.
type Reach struct {
	Kernels  []*model.Kernel
	Estimate time.Duration // 0 if none was ever compiled
	Untimed  int           // kernels that the estimate takes to be average
}

// NewReach estimates by each kernel's usual time, spread over the slots.
func NewReach(p *Page, names []string) (r Reach) {
	var sum, longest time.Duration
	for _, name := range names {
		if k := p.Kernel(name); k != nil {
			r.Kernels, sum, longest = append(r.Kernels, k), sum+k.Usual, max(longest, k.Usual)
			if k.Usual == 0 {
				r.Untimed++
			}
		}
	}
	if timed := len(r.Kernels) - r.Untimed; timed > 0 {
		r.Estimate = max(longest, sum/time.Duration(timed)*time.Duration(len(r.Kernels))/time.Duration(max(p.Setup.Jobs, 1)))
	}
	return r
}

// Cost words the estimate.
func (r Reach) Cost(p *Page) string {
	if r.Estimate == 0 {
		return "unknown until one has compiled"
	}
	cost := "about " + Duration(r.Estimate) + " with " + model.Plural(p.Setup.Jobs, "job")
	if r.Untimed > 0 {
		cost += ", judging by the " + Number(len(r.Kernels)-r.Untimed) + " that compiled"
	}
	return cost
}

// Choose returns the named kernel, or else the one that can say the most about the file soonest.
func (r Reach) Choose(name string) *model.Kernel {
	for _, suits := range []func(*model.Kernel) bool{
		func(k *model.Kernel) bool { return k.Name == name },
		func(k *model.Kernel) bool { return k.Usual > 0 },
		func(k *model.Kernel) bool { return k.State != model.Unavailable },
		func(*model.Kernel) bool { return true },
	} {
		if i := slices.IndexFunc(r.Kernels, suits); i >= 0 {
			return r.Kernels[i]
		}
	}
	return nil
}

// Row is a line as the chosen kernel's compiler sees it.
type Row struct {
	Line
	State        model.LineState // "" until it is known
	Instructions int
	Messages     []model.Diagnostic
}

// Faulty reports whether the line has an error.
func (r Row) Faulty() bool { return model.FirstError(r.Messages) != nil }

// Window is the part of a file that is shown. Before and After are the first lines of its neighbours, or 0.
type Window struct {
	Rows          []Row
	Before, After int
}

// Window returns the lines that the address asks for.
func (v *File) Window() (w Window) {
	all := v.Text.Value
	start := min(max(v.Address.Number("from"), v.Asked, 1), max(len(all), 1)) - 1
	start -= start % linesAtOnce
	if start > 0 {
		w.Before = start - linesAtOnce + 1
	}
	lines := First(all[start:], linesAtOnce)
	if lines.More > 0 {
		w.After = start + linesAtOnce + 1
	}
	messages := map[int][]model.Diagnostic{}
	if v.Kernel != nil {
		for _, d := range v.Kernel.Diagnostics {
			if d.File == v.Name {
				messages[d.Line] = append(messages[d.Line], d)
			}
		}
	}
	for _, n := range v.Notices {
		d := model.Diagnostic{Severity: model.Warning, Message: n.Text}
		if n.Problem {
			d.Severity = model.Error
		}
		line := min(max(n.Line, 1), len(all))
		messages[line] = append(messages[line], d)
	}
	for _, line := range lines.Shown {
		row := Row{Line: line, Messages: messages[line.Number]}
		if marks := v.Marks.Value; marks != nil && !v.Marks.Pending && line.Number <= len(marks.Lines) {
			row.State, row.Instructions = marks.Lines[line.Number-1].State, marks.Lines[line.Number-1].Instructions
		}
		w.Rows = append(w.Rows, row)
	}
	return w
}

// windowOf returns the first line of the window that holds a line, or 0 for the first window.
func windowOf(line int) int {
	if line <= linesAtOnce {
		return 0
	}
	return line - (line-1)%linesAtOnce
}

// From is the address of the window that holds a line.
func (v *File) From(line int) Address {
	return v.Address.With("line", "").WithNumber("from", windowOf(line))
}

// Asking is the address that asks about a line, or stops asking about it.
func (v *File) Asking(line int) Address {
	if line == v.Asked {
		return v.From(line)
	}
	return v.Address.With("from", "").WithNumber("line", line)
}

// Choices lists the kernels that a menu has room for, the chosen one among them.
func (v *File) Choices() []*model.Kernel {
	shown := First(v.Reach.Kernels, 500).Shown
	if !slices.Contains(shown, v.Kernel) {
		return append(slices.Clip(shown), v.Kernel)
	}
	return shown
}
