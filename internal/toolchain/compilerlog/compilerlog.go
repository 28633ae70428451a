// Package compilerlog turns compiler output into diagnostics that the terminal, JSON and the page share.
package compilerlog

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
