// Package view works out what the dashboard shows: it filters, sorts, folds, lays out and words.
// It reads no file and runs nothing, and ui only turns its values into markup.
package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
)

// Page is one view, with all that surrounds it.
type Page struct {
	*model.Snapshot
	Now     time.Time
	Counts  map[model.State]int
	Tally   Tally
	Content Content
	// Waiting says that a part is still being worked out.
	Waiting bool
}

// Content is what lies below the header.
type Content interface {
	// heading returns the tab that it belongs to, and its name.
	heading() (Path, string)
}

// NewPage returns a page with no content yet.
func NewPage(s *model.Snapshot, tally Tally) *Page {
	return &Page{Snapshot: s, Now: time.Now(), Counts: model.Count(s.Kernels), Tally: tally}
}

// Answer is a part that takes time. While it is Pending, the rest is as it was the last time.
type Answer[T comparable] struct {
	Value   T
	Err     error
	Pending bool
}

// NotFound stands for a kernel or file that the address names and the project lacks.
type NotFound struct{ Message string }

func (*NotFound) heading() (Path, string) { return KernelsPath, "Not found" }

// Mark is a state as an icon shows it. Every model.State is one.
type Mark string

// The marks.
const (
	Good    = Mark(model.Fresh)
	Bad     = Mark(model.Failed)
	Working = Mark(model.Compiling)
	Warning = Mark(model.Stale)
	Absent  = Mark(model.Unavailable)

	Same    Mark = "same"
	Unknown Mark = "unknown"
	Info    Mark = "info"
)

// Tab is an entry of the header.
type Tab struct {
	Label   string
	Path    Path
	Current bool
}

// Tabs lists the views that need no subject.
func (p *Page) Tabs() []Tab {
	tabs := []Tab{
		{Label: "Kernels", Path: KernelsPath}, {Label: "Why", Path: WhyPath}, {Label: "Graph", Path: GraphPath},
		{Label: "Timeline", Path: TimelinePath}, {Label: "Processes", Path: ProcessesPath}, {Label: "Cache", Path: CachePath}, {Label: "Health", Path: HealthPath},
	}
	current, _ := p.Content.heading()
	for i := range tabs {
		tabs[i].Current = tabs[i].Path == current
	}
	return tabs
}

// Project is the project's name.
func (p *Page) Project() string { return filepath.Base(p.Root) }

// Status is a mark with its words.
type Status struct {
	Mark Mark
	Text string
}

// Overall is the most urgent thing to know of the project.
func (p *Page) Overall() Status {
	count := func(mark Mark, n int, what string) Status { return Status{mark, fmt.Sprintf("%d %s", n, what)} }
	building := p.Counts[model.Compiling] + p.Counts[model.Queued]
	switch {
	case p.Counts[model.Failed] > 0:
		return count(Bad, p.Counts[model.Failed], "failed")
	case p.Paused && p.Counts[model.Compiling] == 0:
		return Status{Warning, "paused"}
	case building > 0:
		return count(Working, building, "to build")
	case p.Counts[model.Stale] > 0:
		return count(Warning, p.Counts[model.Stale], "stale")
	case len(p.Drifted()) > 0:
		return Status{Warning, "drifted"}
	case len(p.StaleFindings()) > 0:
		return Status{Warning, "old binary"}
	case p.runsOldCode():
		return Status{Warning, "old code runs"}
	case slices.ContainsFunc(p.Notices, func(n model.Notice) bool { return n.Problem }):
		return Status{Warning, "problem"}
	case p.Counts[model.Fresh] == 0:
		return Status{Absent, "nothing built"}
	}
	return count(Good, p.Counts[model.Fresh], "fresh")
}

// Title is the browser tab's.
func (p *Page) Title() string {
	_, name := p.Content.heading()
	return strings.Join([]string{p.Overall().Text, name, p.Project(), "kdev"}, " · ")
}

// Moving reports whether the page changes with time alone, as a running compile's log and clock do.
func (p *Page) Moving() bool { return p.Waiting || p.Counts[model.Compiling] > 0 }

// Drifted returns the generators whose outputs cannot be trusted.
func (p *Page) Drifted() []model.Generator {
	return slices.DeleteFunc(slices.Clone(p.Generators), func(g model.Generator) bool {
		return g.State != model.Drifted && g.State != model.GeneratorFailed
	})
}

// StaleFindings returns the old binaries that the program loads.
func (p *Page) StaleFindings() []model.Finding { return model.StaleFindings(p.Findings) }

// Few is the start of a list, and the number left out.
type Few[T any] struct {
	Shown []T
	More  int
}

// First keeps a list to n items.
func First[T any](all []T, n int) Few[T] {
	n = min(n, len(all))
	return Few[T]{all[:n], len(all) - n}
}
