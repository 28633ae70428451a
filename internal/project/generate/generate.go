// Package generate keeps generated sources in step with what they are made from.
//
// A generator only ever runs on a scratch copy of the project. What it made of which inputs is
// remembered, so that most questions are answered without running it. Time stamps never prove
// that files are current: they only tell "you forgot to run it" from "you may have run it".
package generate

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/build/cache"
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
	// Allowed reports whether the user has consented to a generator. One without consent is only looked at.
	Allowed func(*config.Generator) bool
}

// Report is where one generator stands.
type Report struct {
	model.Generator

	entry  *config.Generator
	now    fileSums
	memory *memory
	causes []string // the inputs that made it drift, or that may have
	edited []string // the outputs that are nothing the generator is known to have made
	after  *Report  // the generator that must run first
	// settled says that a save has nothing to regenerate.
	settled bool
	allowed bool

	ran bool
	installation
}

// Mode says which generators Sync may run.
type Mode uint8

// The modes, from least to most.
const (
	// Look runs none.
	Look Mode = iota
	// OnSave runs those with run = true whose inputs changed. It leaves a hand edit alone.
	OnSave
	// Wait is OnSave, and also compares those with run = false that are not known to be current.
	Wait
	// Build runs each one that is not known to be current. Only those with run = true write to the tree.
	Build
	// Force runs all.
	Force
)

// Check reports on every generator, and runs none.
func (s *Set) Check() []*Report { return s.Sync(context.Background(), Look) }

// Sync runs the generators that mode allows, each after those that feed it, and reports on all in
// that order. Once ctx ends, it runs no more.
func (s *Set) Sync(ctx context.Context, mode Mode) (reports []*Report) {
	latest := map[*config.Generator]*Report{}
	for _, g := range s.entries() {
		latest[g] = s.check(g)
	}
	// Two globs can overlap in a way that only a file shows.
	feeds := func(from, to *config.Generator) bool {
		return from.Feeds(to) || from != to && slices.ContainsFunc(append(latest[to].now.Inputs.names(), s.named(to)...), from.Writes)
	}
	order, cycle := s.Config.OrderGenerators(feeds)
	if cycle != nil {
		for _, g := range s.entries() {
			r := latest[g]
			r.State, r.Reason, r.settled = model.GeneratorFailed, cycle.Error(), true
			reports = append(reports, r)
		}
		return reports
	}
	for _, g := range order {
		r := latest[g]
		if slices.ContainsFunc(reports, func(up *Report) bool { return up.ran }) {
			r = s.check(g)
		}
		if i := slices.IndexFunc(reports, func(up *Report) bool { return up.Behind() && feeds(up.entry, g) }); i >= 0 {
			r.waitFor(reports[i])
		} else if r.due(mode) {
			r = s.run(ctx, g, mode)
			r.ran = true
		}
		latest[g], reports = r, append(reports, r)
	}
	return reports
}

func (s *Set) entries() (all []*config.Generator) {
	for i := range s.Config.Generators {
		all = append(all, &s.Config.Generators[i])
	}
	return all
}

// Behind reports whether the outputs are not to be trusted.
func (r *Report) Behind() bool { return r.State == model.Drifted || r.State == model.GeneratorFailed }

// Pending reports whether a Sync in the mode OnSave would get to this generator.
func (r *Report) Pending() bool {
	if r.after != nil {
		return r.after.Pending()
	}
	return r.due(OnSave)
}

func (r *Report) due(mode Mode) bool {
	if !r.allowed {
		return false
	}
	return mode == Force || r.State != model.InStep && (mode == Build || !r.settled && (mode == Wait || mode == OnSave && r.entry.Run))
}

// News words what a Sync did to the tree: the files that it wrote, and those that it first put aside.
func News(reports []*Report) (written, saved []string) {
	for _, r := range reports {
		if len(r.written) > 0 {
			written = append(written, fmt.Sprintf("`%s` regenerated %s", r.Command, model.Some(r.written, maxNames)))
		}
		if len(r.saved.Files) > 0 {
			saved = append(saved, r.saved.String())
		}
	}
	return written, saved
}
