package web

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/explain/why"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/view"
)

func (s *server) whyView(p *view.Page, a view.Address) view.Content {
	v, ws := &view.Why{Picker: view.Picker{Address: a}}, s.loop.Workspace()
	file, line := splitLine(strings.TrimSpace(a.Query.Get("file")))
	var ask func(context.Context) (*model.WhyReport, error)
	path, kernel := s.abs(file), s.kernelMeant(p, a)
	switch {
	case kernel != "":
		ask = func(ctx context.Context) (*model.WhyReport, error) { return why.Kernel(ctx, ws, kernel) }
	case s.inGraph(file) && line > 0:
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			return why.Line(ctx, ws, path, line, why.Options{})
		}
	case s.inGraph(file):
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			return why.File(ctx, ws, path, why.Options{})
		}
	case s.inProject(path):
		ask = func(ctx context.Context) (*model.WhyReport, error) {
			report, err := why.File(ctx, ws, path, why.Options{})
			if err == nil {
				report.Regions = nil // They quote a file that is not in the graph.
			}
			return report, err
		}
	default:
		v.Inputs = s.allInputs(p)
		return v
	}
	v.Subject = v.Text()
	// A save's first verdict is wanted sooner, so that compile has the machine to itself.
	if save := cmp.Or(p.LastSave(), &model.Save{}); save.Number > 0 && save.Pending > 0 && save.Pending == save.Reached && !p.Paused {
		v.Answer = s.reports.later(a.String())
	} else {
		now := version{kernel: p.Kernel(kernel), text: fmt.Sprint(save.Number, len(p.StaleFindings()), len(p.Drifted()), " ", s.stamp(file))}
		v.Answer = s.reports.ask(s.loop, p, a.String(), now, ask)
	}
	return v
}

// kernelMeant returns the kernel that an address names, or that was typed as a file which is none.
func (s *server) kernelMeant(p *view.Page, a view.Address) string {
	for _, name := range []string{a.Query.Get("kernel"), a.Query.Get("file")} {
		if k := p.Kernel(name); k != nil && (a.Query.Has("kernel") || k.Name != k.Source) {
			return name
		}
	}
	return ""
}

// splitLine takes FILE or FILE:LINE.
func splitLine(subject string) (file string, line int) {
	if i := strings.LastIndexByte(subject, ':'); i >= 0 {
		if line, err := strconv.Atoi(subject[i+1:]); err == nil {
			return subject[:i], line
		}
	}
	return subject, 0
}

// inProject reports whether a path is a file that really lies below the root.
func (s *server) inProject(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !filepath.IsAbs(s.loop.Workspace().Show(filesys.Real(path)))
}
