package model

import (
	"slices"
	"strconv"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Severity is how serious a diagnostic is.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Diagnostic is one message of a compiler.
type Diagnostic struct {
	File     string   `json:"file"` // from the project root, absolute outside it, "" without a position
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Detail holds the lines that belong to the message, such as a template backtrace.
	Detail []string `json:"detail,omitempty"`
}

// String is the diagnostic on one line, in the form that editors follow.
func (d Diagnostic) String() string {
	place := ""
	if d.File != "" {
		place = d.File + ":"
		if d.Line > 0 {
			place += strconv.Itoa(d.Line) + ":"
		}
		if d.Column > 0 {
			place += strconv.Itoa(d.Column) + ":"
		}
		place += " "
	}
	return place + string(d.Severity) + ": " + d.Message
}

// FirstError returns the first error, or nil.
func FirstError(all []Diagnostic) *Diagnostic {
	if i := slices.IndexFunc(all, func(d Diagnostic) bool { return d.Severity == Error }); i >= 0 {
		return &all[i]
	}
	return nil
}

// OfSeverity returns the diagnostics that have a severity.
func OfSeverity(all []Diagnostic, severity Severity) []Diagnostic {
	return lists.Keep(all, func(d Diagnostic) bool { return d.Severity == severity })
}
