package model

// LineCode is the instructions that one source line gave in one function, for one target.
type LineCode struct {
	File         string   `json:"file"` // as the compiler recorded it: absolute, but for SPIR-V
	Line         int      `json:"line"`
	Function     string   `json:"function"` // demangled: the function that holds the code, after inlining
	Symbol       string   `json:"symbol"`
	Arch         string   `json:"arch"`
	Instructions []string `json:"instructions"`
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
	// Code holds those instructions, by function.
	Code []LineCode `json:"-"`
}

// LineRange is a run of whole lines, counted from 1.
type LineRange struct {
	Line    int `json:"line"`
	EndLine int `json:"end_line"`
}

// Holds reports whether a line is in the range.
func (r LineRange) Holds(line int) bool { return r.Line <= line && line <= r.EndLine }

// Skipped is a run of lines that no pass of any kernel's compiler reads.
type Skipped struct {
	LineRange
	Cause string // for the first kernel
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

// BuildCode is one function of one build, with the callees and data that it uses.
type BuildCode struct {
	Listings []CodeListing
	// Sources holds the project's files as that build read them.
	Sources map[string][]byte
	Notes   []string
}

// CodeListing is the text of one function or variable.
type CodeListing struct {
	Name, Symbol, Arch string
	Lines              []CodeLine
}

// CodeLine is one line of a listing.
type CodeLine struct {
	Text string
	// From is the source line that gave it, and then each call that it was inlined into. It is empty if that is not known.
	From []SourcePlace
}

// SourcePlace is a line of a file.
type SourcePlace struct {
	File string
	Line int
}
