// Package project answers: which kernels does this tree have, and with which commands?
//
// Load takes them from four places. A source that an earlier one has is left to it:
//
//  1. configured: the entries of kdev.toml (configured.go, python.go, bundles.go);
//  2. recorded: what the launcher saw a build run (adopted.go);
//  3. imported: compile databases (database.go, imported.go);
//  4. guessed: any other source (discover.go, hostsources.go), with inferred include roots (roots.go).
//
// It then drops the sources that kernels only include (fragments.go), names the rest (names.go), and turns
// off what the user has not consented to (requests.go). It runs no compiler.
//
// Load notes all that it looks at in a watchSet (reload.go), so that Reloads and Moved can tell when to load again.
// A new step must do the same. Without that, a server would go on with kernels that a one-shot command no longer finds.
package project

import (
	"time"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/bundle"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/trust"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Project is what Load found. It never changes afterwards.
type Project struct {
	Kernels      []*Kernel // sorted by name
	Fragments    []model.Fragment
	LeftOut      []string // sources that the imported build leaves out, from the root
	InStrings    []string // host sources that are no kernel, and have one in a string; from the root
	IncludeRoots []model.InferredRoot
	Targets      []model.Target // those that kdev chose for some kernel
	Imports      []string       // the compile databases in use, from the root
	Notices      []string
	Mistakes     []string // those of Notices that say that a line of kdev.toml does not do what it was meant to
	Advice       string   // how to give kdev the flags that it had to guess; "" if it guessed none
	// Doubts say why the kernels or their commands may not be those that the user means, each with its remedy. While there is one, no result can be vouched for.
	Doubts   []string
	Requests []model.TrustRequest // all that it asks for, allowed or not
	Consent  trust.Consent
	Remote   config.Remote // the parts of [remote] that are allowed

	env       []string
	root      string
	graph     *depgraph.Graph
	filter    *walk.Filter
	watch     *watchSet
	byName    map[string]*Kernel
	optional  map[string]string         // sources that are fragments once included, each with a kernel that does so, if any
	inferred  map[string]*guess         // by the name of the guess's first kernel
	uncertain map[string]bool           // sources that a database compiles with a program that kdev does not know
	databases map[string][]compdb.Entry // the entries in use, by real path

	unreadImports bool // some compile database is missing or cannot be read

	specific      map[*Kernel]bool // the guesses whose target is kdev's default, and whether they read one of specificFiles
	specificFiles []string         // those with code for a specific target
}

// Kernel is one compile command.
type Kernel struct {
	Name    string
	Source  string // from the root, with slashes; absolute when outside it
	Arch    string // the job's targets, joined by commas; "" for a language that has none
	Origin  model.Origin
	Variant map[string]string
	Job     *toolchain.Job // never nil
	Deps    []string       // absolute globs
	Publish string         // absolute
	Loads   []string       // absolute globs
	Covers  []string       // absolute globs
	Blocked string         // why the command must not run; "" when it may
	Advice  string         // how to give kdev the real flags of its language; "" unless they are guessed
	// Function is the Python function that it compiles, or "".
	Function string
	Tuning   Tuning
	// GuessedFlags says that nobody gave its flags: it was discovered, or its entry has none.
	GuessedFlags bool
	// Roots are the include roots that kdev inferred for it, from the project's root.
	Roots []string
	// Bundle is set for a [[bundle]]. Source is then its name, and Publish gets the joined source.
	Bundle *bundle.Bundle

	entry   *config.Kernel
	request *model.TrustRequest // what its command needs consent for; nil if nothing
	given   time.Time           // when the build last gave its command, if that is recorded or imported
	target  string              // the one that kdev chose
	alias   string              // stands for Source in the name

	// These wrote the command of a guess.
	family toolchain.Family
	spec   toolchain.Spec
	env    []string
}

// Entry returns its [[kernel]] entry, or nil.
func (k *Kernel) Entry() *config.Kernel { return k.entry }
