package model

import (
	"fmt"
	"time"
)

// WhyReport is the answer to one question.
type WhyReport struct {
	Explanation
	Subject  string    `json:"subject"` // the file, FILE:LINE or kernel
	Baseline *Baseline `json:"baseline,omitempty"`
	// Steps is the path from the save to the running program.
	Steps []Step `json:"steps,omitempty"`
	// Regions holds each edited region's verdict over all the kernels that were judged.
	Regions []Region        `json:"regions,omitempty"`
	Kernels []KernelVerdict `json:"kernels,omitempty"`
	// NotJudged names the kernels that the file reaches, for which there was no time.
	NotJudged []string `json:"not_judged,omitempty"`
	// Files holds the answer for each edited file, if the question named none.
	Files []*WhyReport `json:"files,omitempty"`
	// NoBaseline names the files that kernels read, and that such a question had nothing to compare with.
	NoBaseline []string `json:"no_baseline,omitempty"`
}

// Explanation is a verdict with its grounds.
type Explanation struct {
	Verdict  Verdict    `json:"verdict"`
	Summary  string     `json:"summary"`
	Evidence []Evidence `json:"evidence"`
	Fix      string     `json:"fix"`

	StuckAt Checkpoint `json:"-"` // for WhyUnknown, the step that could not be judged
	// SetAside marks a kernel that says nothing of the edit, as when it was broken before.
	SetAside bool `json:"-"`
	// Live marks a WhySameCode whose lines do take part in an entry point, for all that kdev can tell.
	Live bool `json:"-"`
	// Delivered and Loaded say that the new code was seen in a file that a program loads, and in a process.
	Delivered bool `json:"-"`
	Loaded    bool `json:"-"`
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

// Inline is the fact within a sentence: "a.h:3 (`return 2;`)".
func (e Evidence) Inline() string { return e.Place() + " (" + e.Text + ")" }

// MarshalText makes a fact one string in JSON.
func (e Evidence) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// Baseline is the content that an edit is judged against.
type Baseline struct {
	From BaselineSource `json:"from"`
	Name string         `json:"name"`          // within a sentence: "git's HEAD", "mark fast"
	Seen time.Time      `json:"seen,omitzero"` // when kdev first saw it
}

// BaselineSource says where a baseline came from.
type BaselineSource string

// The sources of a baseline.
const (
	FromHistory BaselineSource = "history"
	FromGit     BaselineSource = "git"
	FromBuild   BaselineSource = "build"
	FromMark    BaselineSource = "mark"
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
	Explanation
}

// KernelVerdict is the answer for one kernel.
type KernelVerdict struct {
	Name string `json:"name"`
	Explanation
	// Functions are those that differ.
	Functions []Delta  `json:"functions,omitempty"`
	Regions   []Region `json:"regions,omitempty"`
	// Code holds the instructions that come from the line that was asked about.
	Code []LineCode `json:"code,omitempty"`
}
