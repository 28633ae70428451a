package model

import (
	"reflect"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Finding is the audit of one binary that kdev did not build.
type Finding struct {
	Path     string       `json:"path"`
	Kernel   string       `json:"kernel"`
	Verdict  AuditVerdict `json:"verdict"`
	Evidence Basis        `json:"evidence"`
	Fix      string       `json:"fix"`
	Detail   string       `json:"detail"` // the evidence in a sentence
	// LooksOld marks an unknown file of the project that was written before an edit, and cannot be shown to have it.
	LooksOld bool `json:"looks_old,omitempty"`
	// Files lists all that an uncovered finding is about. Path is the one of them, or the folder that holds them.
	Files []string `json:"files,omitempty"`
	// DeviceCurrent marks a file whose device code is today's, though its host side is old or cannot be compared.
	DeviceCurrent bool `json:"device_current,omitempty"`
	// HostCurrent marks a current file whose host code was compared too.
	HostCurrent bool `json:"host_current,omitempty"`
	// BuildOutput marks a file that the user's build makes, and that no loads names. It is old after every save, until that build runs.
	BuildOutput bool `json:"build_output,omitempty"`
}

// Fact is the finding as evidence for a verdict of why.
func (f Finding) Fact() Evidence { return Evidence{File: f.Path, Text: f.Detail} }

// Old reports whether a file is stale, or looks old and cannot be shown to be current.
func (f Finding) Old() bool { return f.Verdict == AuditStale || f.LooksOld }

// BlocksWait reports whether a file is old, and running the user's build is not the next step that mends it.
func (f Finding) BlocksWait() bool { return f.Old() && !f.BuildOutput }

// Equal reports whether two findings say the same.
func (f Finding) Equal(other Finding) bool { return reflect.DeepEqual(f, other) }

// StaleFindings returns the findings whose verdict is stale, but for the outputs that only await the user's build.
func StaleFindings(findings []Finding) []Finding {
	return lists.Keep(findings, func(f Finding) bool { return f.Verdict == AuditStale && !f.BuildOutput })
}

// AuditVerdict is what an audit concludes.
type AuditVerdict string

// The verdicts of an audit.
const (
	AuditStale       AuditVerdict = "stale"
	AuditCurrent     AuditVerdict = "current"
	AuditWillRebuild AuditVerdict = "will-rebuild"
	AuditOrphan      AuditVerdict = "orphan"
	AuditUncovered   AuditVerdict = "uncovered" // a source that a JIT cache's key misses
	AuditUnknown     AuditVerdict = "unknown"
)

// Basis is what a finding rests on.
type Basis string

// The kinds of evidence, strongest first.
const (
	ByCode    Basis = "code"
	ByContent Basis = "content"
	ByTime    Basis = "time"
)
