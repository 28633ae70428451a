package query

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

func (g *gathering) whyView() view.Content {
	v := &view.Why{Picker: view.Picker{Address: g.address}}
	file, line, kernel := g.subject(&v.Picker)
	path, isRead := g.abs(file), g.inGraph(file)
	if kernel == "" && !isRead && !g.InProject(file) && !g.wasDeleted(file) {
		return v
	}
	v.Subject = cmp.Or(kernel, file)
	save := cmp.Or(g.page.LastSave(), &model.Save{})
	// A save's first verdict is wanted sooner, so that compile has the machine to itself.
	later := !save.Start && save.Pending > 0 && save.Pending == save.Reached && !g.page.Paused
	now := version{kernel: g.page.Kernel(kernel), text: fmt.Sprint(save.Number, " ", stampOf(path), " ", deliveryOf(g.page.Snapshot))}
	v.Answer = showUnless(g, later, g.reports.question("page "+g.address.String(), now, func(ctx context.Context) (*model.WhyReport, error) {
		switch {
		case kernel != "":
			return why.Kernel(ctx, g.ws, kernel)
		case isRead && line > 0:
			return why.Line(ctx, g.ws, path, line, why.Options{})
		}
		report, err := why.LastEdit(ctx, g.ws, path, why.Options{})
		if err == nil && !isRead {
			report.Regions = nil // They quote a file that is not in the graph.
		}
		return report, err
	}))
	return v
}

// subject returns the file or the kernel that an address means. Text that names neither, but matches only one, means that one.
func (g *gathering) subject(picker *view.Picker) (file string, line int, kernel string) {
	asked := picker.Address.Query
	file, line = view.SplitLine(asked.Get("file"))
	if g.page.Kernel(asked.Get("kernel")) != nil {
		return "", 0, asked.Get("kernel")
	} else if g.page.IsKernelOnly(file, line) {
		return "", 0, file
	} else if g.inGraph(file) {
		return file, line, ""
	}
	picker.Inputs = g.allInputs()
	if matches := picker.Choices(g.page).Shown; file != "" && !g.InProject(file) && picker.Inputs.Value != nil && len(matches) == 1 {
		if matches[0].IsKernel {
			return "", 0, matches[0].File
		}
		file = matches[0].File
	}
	return file, line, ""
}

// wasDeleted reports whether a file of the project that kdev has seen is gone.
func (g *gathering) wasDeleted(file string) bool {
	path := filesys.Real(g.abs(file))
	saved := slices.ContainsFunc(g.page.Saves, func(save *model.Save) bool { return slices.Contains(save.Files, file) })
	return filesys.Within(path, g.ws.Root) && !filesys.Exists(path) && (saved || len(g.ws.History.Versions(path)) > 0)
}
