package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
)

func (s *server) whyView(p *view.Page, a view.Address) view.Content {
	v, ws := &view.Why{Picker: view.Picker{Address: a}}, s.loop.Workspace()
	file, line, kernel := s.subject(p, &v.Picker)
	var ask func(context.Context) (*model.WhyReport, error)
	path := s.abs(file)
	switch {
	case kernel != "":
		ask = func(ctx context.Context) (*model.WhyReport, error) { return why.Kernel(ctx, ws, kernel) }
	case s.inGraph(file) && line > 0:
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			return why.Line(ctx, ws, path, line, why.Options{})
		}
	case s.inGraph(file):
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			return why.LastEdit(ctx, ws, path, why.Options{})
		}
	case s.InProject(file) || s.wasDeleted(p, file):
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			report, err := why.LastEdit(ctx, ws, path, why.Options{})
			if err == nil {
				report.Regions = nil // They quote a file that is not in the graph.
			}
			return report, err
		}
	default:
		return v
	}
	v.Subject = cmp.Or(kernel, file)
	// A save's first verdict is wanted sooner, so that compile has the machine to itself.
	if save := cmp.Or(p.LastSave(), &model.Save{}); !save.Start && save.Pending > 0 && save.Pending == save.Reached && !p.Paused {
		v.Answer = s.reports.later(a.String())
	} else {
		now := version{kernel: p.Kernel(kernel), text: fmt.Sprint(save.Number, len(p.OldFindings()), len(p.Drifted()), " ", s.stamp(file))}
		v.Answer = s.reports.ask(s.loop, p, a.String(), now, ask)
	}
	return v
}

// subject returns the file or the kernel that an address means. Text that names neither, but matches only one, means that one.
func (s *server) subject(p *view.Page, picker *view.Picker) (file string, line int, kernel string) {
	asked := picker.Address.Query
	file, line = view.SplitLine(asked.Get("file"))
	if p.Kernel(asked.Get("kernel")) != nil {
		return "", 0, asked.Get("kernel")
	} else if p.IsKernelOnly(file, line) {
		return "", 0, file
	} else if s.inGraph(file) {
		return file, line, ""
	}
	picker.Inputs = s.allInputs(p)
	if matches := picker.Choices(p).Shown; file != "" && !s.InProject(file) && picker.Inputs.Value != nil && len(matches) == 1 {
		if matches[0].IsKernel {
			return "", 0, matches[0].File
		}
		file = matches[0].File
	}
	return file, line, ""
}

// wasDeleted reports whether a file of the project that kdev has seen is gone.
func (s *server) wasDeleted(p *view.Page, file string) bool {
	ws, path := s.loop.Workspace(), filesys.Real(s.abs(file))
	saved := slices.ContainsFunc(p.Saves, func(save *model.Save) bool { return slices.Contains(save.Files, file) })
	return filesys.Within(path, ws.Root) && !filesys.Exists(path) && (saved || len(ws.History.Versions(path)) > 0)
}
