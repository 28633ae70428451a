// Package generate keeps generated sources in step with what they are made from.
//
// A generator only ever runs on a scratch copy of the project. What it made of which inputs is
// remembered, so that most questions are answered without running it. Time stamps never prove
// that files are current: they only tell "you forgot to run it" from "you may have run it".
package generate

import (
	"context"
	"slices"

	"github.com/kdev-tools/kdev/internal/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
)

// Set is the generators of one project. It is safe for concurrent use, also between processes.
type Set struct {
	Root     string // a real path
	Config   *config.Config
	Env      []string
	Store    *cache.Store // lends scratch folders and locks
	StateDir string
	// Skip names the folders that are left out of the scratch copy, but for the inputs in them.
	Skip func(dir string) bool
	// Quote words a command for a shell.
	Quote func(words ...string) string
}

// Report is where one generator stands.
type Report struct {
	model.Generator
	// Saved lists the hand edits that this call put aside before overwriting them.
	Saved []Copy

	entry  *config.Generator
	now    sight
	memory *memory
	causes []string // the inputs that made it drift, or that may have
	edited []string // the outputs that are nothing the generator is known to have made
	after  *Report  // the generator that must run first
	// settled says that a save has nothing to regenerate.
	settled bool
}

// Copy is a generated file as it was before kdev overwrote it.
type Copy struct {
	File string `json:"file"` // from the root
	Path string `json:"path"` // absolute
	// Edited is false before the generator's first run, when the file may only have been out of date.
	Edited bool `json:"edited,omitempty"`
}

// Mode says which generators Sync may run.
type Mode uint8

// The modes, from least to most.
const (
	// Look runs none.
	Look Mode = iota
	// OnSave runs those with run = true whose inputs changed. It leaves a hand edit alone.
	OnSave
	// Build runs each one that is not known to be current. Only those with run = true write to the tree.
	Build
	// Force runs all.
	Force
)

// Check reports on every generator, and runs none.
func (s *Set) Check() []*Report {
	reports, _ := s.Sync(context.Background(), Look, nil) // Only a run can be cancelled.
	return reports
}

// Sync runs the generators that mode allows, each after those that feed it, and reports on all in
// that order. starting, if not nil, is told of each run. The only error is the context's.
func (s *Set) Sync(ctx context.Context, mode Mode, starting func(*Report)) ([]*Report, error) {
	written := map[*config.Generator][]string{}
	for i := range s.Config.Generators {
		g := &s.Config.Generators[i]
		written[g] = s.outputs(g)
	}
	// Two globs can overlap in a way that only a file shows.
	feeds := func(from, to *config.Generator) bool {
		return from.Feeds(to) || slices.ContainsFunc(written[from], to.Reads) ||
			from != to && slices.ContainsFunc(s.named(to), from.Writes) && !slices.ContainsFunc(s.named(from), to.Writes)
	}
	order, err := s.Config.OrderGenerators(feeds)
	if err != nil {
		return s.refuse(err), nil
	}
	var reports []*Report
	for _, g := range order {
		r := s.check(g)
		if i := slices.IndexFunc(reports, func(up *Report) bool { return up.behind() && feeds(up.entry, g) }); i >= 0 {
			r.waitFor(reports[i])
		} else if r.due(mode) {
			if starting != nil {
				starting(r)
			}
			if r, err = s.run(ctx, g, mode); err != nil {
				return nil, err
			}
		}
		reports = append(reports, r)
	}
	return reports, nil
}

func (s *Set) refuse(cycle error) (reports []*Report) {
	for i := range s.Config.Generators {
		r := s.check(&s.Config.Generators[i])
		r.State, r.Reason, r.settled = model.GeneratorFailed, cycle.Error(), true
		reports = append(reports, r)
	}
	return reports
}

func (r *Report) behind() bool { return r.State == model.Drifted || r.State == model.GeneratorFailed }

func (r *Report) due(mode Mode) bool {
	return mode == Force || r.State != model.InStep && (mode == Build || mode == OnSave && r.entry.Run && !r.settled)
}

// Due reports whether Sync would run some generator.
func Due(reports []*Report, mode Mode) bool {
	return slices.ContainsFunc(reports, func(r *Report) bool { return r.after == nil && r.due(mode) })
}

// Shown returns the reports as people see them.
func Shown(reports []*Report) (shown []model.Generator) {
	for _, r := range reports {
		shown = append(shown, r.Generator)
	}
	return shown
}
