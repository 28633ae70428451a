// Package why answers "why did my edit have no effect?". It compiles a file's earlier content
// in a mirror of the tree, compares the machine code, and asks the compiler's own preprocessor
// which lines it read.
//
// Its functions leave Workspace.Graph alone, so a server can run any number beside its loop. Paths in
// arguments are absolute; those in answers are as Workspace.Show gives them.
package why

import (
	"fmt"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// Report is the answer to one question.
type Report struct {
	Finding
	Subject  string    `json:"subject"` // the file, FILE:LINE or kernel
	Baseline *Baseline `json:"baseline,omitempty"`
	// Steps is the path from the save to the running program.
	Steps []Step `json:"steps,omitempty"`
	// Regions holds each edited region's verdict over all the kernels that were judged.
	Regions []Region       `json:"regions,omitempty"`
	Kernels []KernelReport `json:"kernels,omitempty"`
	// NotJudged names the kernels that the file reaches, for which there was no time.
	NotJudged []string `json:"not_judged,omitempty"`
}

// Finding is a verdict with its grounds.
type Finding struct {
	Verdict  Verdict    `json:"verdict"`
	Summary  string     `json:"summary"`
	Evidence []Evidence `json:"evidence"`
	Fix      string     `json:"fix"`

	stuck Stage // for Unknown, the step that could not be judged
	// aside marks a kernel that says nothing of the edit, as when it was broken before.
	aside bool
	// live marks a SameCode whose lines do take part in an entry point, for all that kdev can tell.
	live bool
	// delivered and loaded say that the new code was seen in a file that a program loads, and in a process.
	delivered, loaded bool
}

// Evidence is one fact. File is "" for one that has no place, and Line is 0 for a whole file.
type Evidence struct {
	File string
	Line int
	Text string
}

// Place is FILE:LINE, FILE or "".
func (e Evidence) Place() string {
	if e.Line == 0 {
		return e.File
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}

// String is the fact on one line, in the form that editors follow.
func (e Evidence) String() string {
	if e.File == "" {
		return e.Text
	}
	return e.Place() + ": " + e.Text
}

// MarshalText makes a fact one string in JSON.
func (e Evidence) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// Baseline is the content that an edit is judged against.
type Baseline struct {
	From BaselineSource `json:"from"`
	Seen time.Time      `json:"seen,omitzero"` // when kdev first saw it
}

// BaselineSource says where a baseline came from.
type BaselineSource string

// The sources of a baseline.
const (
	FromHistory BaselineSource = "history"
	FromGit     BaselineSource = "git"
)

// Region is one run of edited lines.
type Region struct {
	// Line and EndLine count in today's file. For a deletion they are the line that follows it.
	Line    int  `json:"line"`
	EndLine int  `json:"end_line"`
	Deleted bool `json:"deleted,omitempty"`
	// Before and After are the lines themselves, cut short if there are many.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
	Finding
}

// KernelReport is the answer for one kernel.
type KernelReport struct {
	Name string `json:"name"`
	Finding
	// Functions are those that differ.
	Functions []model.Delta `json:"functions,omitempty"`
	Regions   []Region      `json:"regions,omitempty"`
	// Code holds the instructions that come from the line that was asked about.
	Code []gpubin.LineCode `json:"code,omitempty"`
}

// Options bounds the work on one question.
type Options struct {
	Kernels []string // judge only these
	All     bool     // judge every kernel that the file reaches, however long that takes
	// Progress, if set, is told of each kernel as work on it starts, from any goroutine.
	Progress func(kernel string)
}

// Source is a file as one kernel's compiler sees it.
type Source struct {
	File   string       `json:"file"`
	Kernel string       `json:"kernel"`
	Lines  []SourceLine `json:"lines"`
	// Notes say what could not be found out.
	Notes []string `json:"notes,omitempty"`
}

// SourceLine is one line of a Source.
type SourceLine struct {
	Number       int       `json:"number"`
	Text         string    `json:"text"` // valid UTF-8, without its ending
	State        LineState `json:"state"`
	Instructions int       `json:"instructions,omitempty"` // how many come from it
}

// LineState says which passes of a compile read a line.
type LineState string

// The states of a line.
const (
	LineActive   LineState = "active"    // some device pass reads it
	LineHostOnly LineState = "host-only" // only the host pass does
	LineInactive LineState = "inactive"
	LineUnknown  LineState = "unknown" // see Source.Notes
)

// BuildDiff is how the machine code of two builds of a kernel differs.
type BuildDiff struct {
	Kernel string `json:"kernel"`
	// From is nil if there is only one build; all its code then counts as added.
	From    *Build `json:"from"`
	To      Build  `json:"to"`
	Summary string `json:"summary"`
	// Functions holds the entry points that differ, with their resources.
	Functions []model.Delta         `json:"functions"`
	Listings  []gpubin.FunctionDiff `json:"listings"`
	// Stat holds every entry point, if DiffOptions asks for it. Listings is then empty.
	Stat []FunctionStat `json:"stat,omitempty"`
	// Builds are those that can be chosen, oldest first.
	Builds []Build `json:"builds"`
	// Notes qualify the comparison, as when the kernel does not compile now.
	Notes []string `json:"notes,omitempty"`
}

// Build is one good build of a kernel.
type Build struct {
	Number int       `json:"number"` // 0 for one of git's HEAD
	Time   time.Time `json:"time,omitzero"`
	Reason string    `json:"reason"`
}

// DiffOptions chooses what to compare.
type DiffOptions struct {
	To       int    // a build's number; 0 is the latest
	From     int    // 0 is the build before To
	Function string // only the listings whose name holds this
	Stat     bool   // figures in place of listings
}
