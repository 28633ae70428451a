// Package model holds what kdev shows: immutable values that the terminal, JSON and the page share.
// Paths are from the project root, and absolute outside it, unless a field says otherwise.
package model

import (
	"cmp"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// State is where a kernel stands.
type State string

// The states.
const (
	Fresh       State = "fresh"
	Stale       State = "stale"
	Queued      State = "queued"
	Compiling   State = "compiling"
	Failed      State = "failed"
	Unavailable State = "unavailable" // no compiler, or a guess that did not work
)

// States lists the states, the most urgent first.
func States() []State { return []State{Failed, Compiling, Queued, Stale, Unavailable, Fresh} }

// Kernel is one compile command and what is known of its result.
type Kernel struct {
	Name    string  `json:"name"`
	Source  string  `json:"source"`
	Arch    string  `json:"arch"`
	Origin  Origin  `json:"origin"`
	State   State   `json:"state"`
	Outcome Outcome `json:"outcome"` // "" while there is no result
	Reason  string  `json:"reason"`
	// Lacks names what the guessed command of an unavailable kernel needs, such as "the macro TILE".
	Lacks string `json:"lacks,omitempty"`
	// Artifact is absolute, and set only while the kernel is fresh.
	Artifact    string       `json:"artifact"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	// Functions compare the last good build with the one before it.
	Functions []Delta `json:"functions"`
	// Notes qualify the result, such as "guessed flags", "check only" or "not linked".
	Notes []string `json:"notes,omitempty"`
	// Undefined are the device symbols that a relocatable kernel needs from others.
	Undefined []Symbol `json:"undefined,omitempty"`
	Published string   `json:"published,omitempty"`
	// Optional says that nothing is left old if it cannot be built: it was only discovered, or is a bundle without publish.
	Optional bool   `json:"optional,omitempty"`
	Pinned   bool   `json:"pinned,omitempty"`
	Where    string `json:"where,omitempty"` // where it is or was compiled, if not here

	Compiler string   `json:"-"` // the program's name
	Guessed  bool     `json:"-"` // nobody gave its flags
	Advice   string   `json:"-"` // how to give them
	Roots    []string `json:"-"` // its inferred include roots

	// Inputs names, in the history, what Diagnostics and Functions were made from. It is zero without a result.
	Inputs digest.Sum `json:"-"`

	Defined     []Symbol `json:"-"`
	CodeChanged bool     `json:"-"` // also where no entry point shows it
	HostChanged bool     `json:"-"` // what only the host runs differs from the build before
	// Early labels Functions and Diagnostics that come from a compile which has not ended.
	Early      Early         `json:"-"`
	Command    string        `json:"-"` // ready to paste into a shell
	Started    time.Time     `json:"-"` // of the compile under way
	Usual      time.Duration `json:"-"` // how long a compile takes; 0 if unknown
	Save       int           `json:"-"` // the number of the last save that reached it
	ResultSave int           `json:"-"` // the number of the last save that there was when its result came
	// LastEdit is when a file of the project that it reads last changed. Only a one-shot command knows that.
	LastEdit time.Time `json:"-"`
}

// Dispensable reports whether a kernel is unavailable without leaving anything old: it is optional,
// or it is a bundle whose joined source is published all the same.
func (k *Kernel) Dispensable() bool {
	return k.State == Unavailable && (k.Optional || k.Published != "")
}

// Failure returns a failed kernel's first error, or else its reason, as when it could not be published.
func (k *Kernel) Failure() *Diagnostic {
	return cmp.Or(FirstError(k.Diagnostics), &Diagnostic{Severity: Error, Message: k.Reason})
}

// Early says where news of a running compile comes from.
type Early string

// The sources of early news.
const (
	DevicePass Early = "device code" // final, but the host's pass still runs
	Preview    Early = "preview"     // from a slice of the source, and never served
	HostOnly   Early = "host only"   // the edit is in host functions, and seems to instantiate nothing new
)

// EarlyNews is what is known of a compile before it ends.
type EarlyNews struct {
	From        Early
	Functions   []Delta
	Diagnostics []Diagnostic
	// Unseen counts the further functions that the edit may change.
	Unseen int
}

// Outcome says how a result was had.
type Outcome string

// The outcomes.
const (
	Hit      Outcome = "hit"      // the inputs are those of an earlier compile
	Cutoff   Outcome = "cutoff"   // they changed, in a way that cannot matter
	Compiled Outcome = "compiled" // the compiler ran
)

// Origin says where a kernel's command came from.
type Origin string

// The origins, strongest first.
const (
	Configured Origin = "configured"
	Recorded   Origin = "recorded"
	Imported   Origin = "imported"
	Guessed    Origin = "guessed"
)
