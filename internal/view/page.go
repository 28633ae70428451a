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
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Page is one view, with all that surrounds it.
type Page struct {
	*model.Snapshot
	Now     time.Time
	Counts  map[model.State]int
	Tally   Tally
	Files   Files
	Content Content
	// Waiting says that a part is still being worked out.
	Waiting bool
}

// Files says what a page may link to. It takes paths as they are shown.
type Files interface {
	// Viewable reports whether a file has a view.
	Viewable(file string) bool
	// InProject reports whether there is such a file below the root.
	InProject(file string) bool
}

// Content is what lies below the header.
type Content interface {
	// heading returns the tab that it belongs to, and its name.
	heading() (Path, string)
}

// NewPage returns a page with no content yet.
func NewPage(s *model.Snapshot, tally Tally, files Files) *Page {
	return &Page{Snapshot: s, Now: time.Now(), Counts: model.Count(s.Kernels), Tally: tally, Files: files}
}

// Answer is a part that takes time. While it is Pending, the rest is as it was the last time.
type Answer[T any] struct {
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
		{Label: "Timeline", Path: TimelinePath}, {Label: "Cache", Path: CachePath}, {Label: "Health", Path: HealthPath},
		{Label: "Processes", Path: ProcessesPath},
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

// Overall is a status, with the view that says more.
type Overall struct {
	Status
	Address Address
}

// Overall is the most urgent thing to know of the project. It is Good only if `kdev status` would succeed, and nothing needs mending.
func (p *Page) Overall() Overall {
	at := func(path Path, mark Mark, text string) Overall {
		return Overall{Status{mark, text}, Address{Path: path}}
	}
	count := func(state model.State, mark Mark, n int) Overall {
		return Overall{Status{mark, fmt.Sprintf("%d %s", n, state)}, Address{Path: KernelsPath}.With("state", string(state))}
	}
	building := p.Counts[model.Compiling] + p.Counts[model.Queued]
	needed := len(slices.DeleteFunc(p.InState(model.Unavailable), (*model.Kernel).Dispensable))
	generator := func(states ...model.GeneratorState) bool {
		return slices.ContainsFunc(p.Generators, func(g model.Generator) bool { return slices.Contains(states, g.State) })
	}
	switch {
	case p.Counts[model.Failed] > 0:
		return count(model.Failed, Bad, p.Counts[model.Failed])
	case p.Paused && p.Counts[model.Compiling] == 0:
		return at(KernelsPath, Warning, "paused")
	case building > 0:
		return at(KernelsPath, Working, fmt.Sprint(building, " to build"))
	case p.Counts[model.Stale] > 0:
		return count(model.Stale, Warning, p.Counts[model.Stale])
	case generator(model.Drifted, model.GeneratorFailed):
		return at(HealthPath, Warning, "drifted")
	case generator(model.Generating):
		return at(HealthPath, Working, "generating")
	case len(p.OldFindings()) > 0:
		return at(CachePath, Warning, "old binary")
	case p.runsOldCode():
		return at(ProcessesPath, Warning, "old code runs")
	case slices.ContainsFunc(p.Notices, func(n model.Notice) bool { return n.Problem }):
		return at(HealthPath, Warning, "problem")
	case generator(model.GeneratorUnknown):
		return at(HealthPath, Warning, "generator unchecked")
	case needed > 0:
		return count(model.Unavailable, Warning, needed)
	case p.Counts[model.Fresh] == 0:
		return at(HealthPath, Absent, "nothing built")
	}
	return count(model.Fresh, Good, p.Counts[model.Fresh])
}

// Title is the browser tab's.
func (p *Page) Title() string {
	_, name := p.Content.heading()
	return strings.Join([]string{p.Overall().Text, name, p.Project(), "kdev"}, " · ")
}

// Moving reports whether the page changes with time alone, as a running compile's log and clock do.
func (p *Page) Moving() bool { return p.Waiting || p.Counts[model.Compiling] > 0 }

// Drifted returns the generators whose outputs are not known to be current.
func (p *Page) Drifted() []model.Generator {
	return lists.Keep(p.Generators, func(g model.Generator) bool { return g.State != model.InStep })
}

// OldFindings returns the binaries that the program loads, and that are old or look it. It leaves out those that only await the user's build.
func (p *Page) OldFindings() []model.Finding {
	return lists.Keep(p.Findings, model.Finding.BlocksWait)
}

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
