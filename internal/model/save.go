package model

import (
	"time"
)

// Save is one batch of changes, and what came of it.
type Save struct {
	Number int `json:"number"` // from 1; 0 is the project's first start
	// Start marks a start of the server, which checks every kernel. Files are then those edited since the last run.
	Start bool      `json:"start,omitempty"`
	Time  time.Time `json:"time"`
	Files []string  `json:"files"`
	// Verdict is a sentence such as "reduce.cuh reaches 6 kernels: 2 functions changed".
	Verdict string `json:"verdict"`
	Stage   Stage  `json:"stage"`
	Effect  Effect `json:"effect"`

	Reached  int `json:"reached"`
	Hits     int `json:"hits"`
	Cutoffs  int `json:"cutoffs"`
	Compiles int `json:"compiles"`
	Failures int `json:"failures"`
	Left     int `json:"left"`    // still stale: past the cap, cancelled, unavailable or overtaken
	Pending  int `json:"pending"` // being checked, queued or compiling

	Kernels  []Reached     `json:"kernels"`
	Error    *Diagnostic   `json:"error,omitempty"`    // the first
	Warnings []Diagnostic  `json:"warnings,omitempty"` // the first few that are new
	Diff     string        `json:"diff,omitempty"`     // of the sources, unified, and cut short if long
	Duration time.Duration `json:"duration"`           // until it was Done
	Exec     *Exec         `json:"exec,omitempty"`
}

// Stage is how far the work on a save has come.
type Stage string

// The stages.
const (
	Working    Stage = "working"
	Judged     Stage = "judged" // the device code of every kernel is known, while some still compile
	Done       Stage = "done"
	Superseded Stage = "superseded" // a later save took over some of its kernels
)

// Effect is what a save did, in a word.
type Effect string

// The effects.
const (
	Undecided   Effect = "undecided"
	Broke       Effect = "failed"
	ChangedCode Effect = "changed"
	Mended      Effect = "mended" // what failed builds again, with the code of its last good build
	ChangedHost Effect = "host"   // only code for the host changed
	NoEffect    Effect = "none"

	// Only a kernel has these.
	Deleted   Effect = "removed"
	Overtaken Effect = "overtaken" // a later save reached it first, and accounts for both
)

// Reached is what a save did to one kernel.
type Reached struct {
	Name    string  `json:"name"`
	State   State   `json:"state"`
	Outcome Outcome `json:"outcome"`
	Effect  Effect  `json:"effect"`
	// From and To number the kernel's builds before and after the save. Each is 0 if there is none.
	From    int     `json:"from,omitempty"`
	To      int     `json:"to,omitempty"`
	Changes []Delta `json:"changes,omitempty"` // between them, without the functions that stayed the same
}

// Exec is one run of the --exec command.
type Exec struct {
	Command  string        `json:"command"`
	Running  bool          `json:"running"`
	Exit     int           `json:"exit"`
	Output   string        `json:"output"` // its end, if it is long
	Duration time.Duration `json:"duration"`
}
