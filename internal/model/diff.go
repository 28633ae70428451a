package model

import "time"

// BuildDiff is how the machine code of two builds of a kernel differs.
type BuildDiff struct {
	Kernel string `json:"kernel"`
	// From is nil if there is only one build; all its code then counts as added.
	From *Build `json:"from"`
	// Since names the baseline, if it is a mark or a commit.
	Since   string `json:"since,omitempty"`
	To      Build  `json:"to"`
	Summary string `json:"summary"`
	// Functions holds the entry points that differ, with their resources.
	Functions []Delta        `json:"functions"`
	Listings  []FunctionDiff `json:"listings"`
	// Stat holds every entry point, if the figures were asked for. Listings is then empty.
	Stat []FunctionStat `json:"stat,omitempty"`
	// Builds are those that can be chosen, oldest first.
	Builds []Build `json:"builds"`
	// Notes qualify the comparison, as when the kernel does not compile now.
	Notes []string `json:"notes,omitempty"`
}

// Build is one good build of a kernel.
type Build struct {
	Number  int       `json:"number"` // 0 for one that was compiled only to compare with
	Time    time.Time `json:"time,omitzero"`
	Outcome Outcome   `json:"outcome,omitempty"`
	Reason  string    `json:"reason"`
}

// FunctionStat is an entry point's resources and instruction mix in two builds.
type FunctionStat struct {
	Name   string   `json:"name"`
	Label  string   `json:"label"` // the name, shortened if it is long
	Arch   string   `json:"arch"`
	Change Change   `json:"change"`
	Before *Figures `json:"before"` // nil if it was added
	After  *Figures `json:"after"`  // nil if it was removed
}

// Figures describe one build of a function. Mix is nil if there is no listing.
type Figures struct {
	Function
	Mix Mix `json:"mix"`
}

// FunctionDiff is how one listing differs between two builds.
type FunctionDiff struct {
	Name    string    `json:"name"`
	Symbol  string    `json:"symbol"`
	Was     string    `json:"was,omitempty"` // the name before, if its template arguments or parameters changed
	Label   string    `json:"label"`         // Was and Name, shortened if they are long
	Arch    string    `json:"arch"`
	Data    bool      `json:"data,omitempty"` // it is a variable
	Change  Change    `json:"change"`
	Added   int       `json:"added"` // lines
	Removed int       `json:"removed"`
	Renamed int       `json:"renamed"` // lines that differ only in the names of registers or ids, and count as equal
	Moved   int       `json:"moved"`   // lines that were scheduled elsewhere in their block, and count as equal
	Unified string    `json:"unified"`
	Rows    []DiffRow `json:"rows"` // the changed lines and their context
	AllRows []DiffRow `json:"-"`    // with the equal ones that Rows leaves out
}

// DiffRow is one row of a side-by-side view. A line number is 0 on a side that has no line.
type DiffRow struct {
	Change     Change `json:"change"`
	Before     string `json:"before"`
	After      string `json:"after"`
	BeforeLine int    `json:"before_line"`
	AfterLine  int    `json:"after_line"`
	Skipped    int    `json:"skipped,omitempty"` // how many equal rows are left out before this one
}

// Mix counts the instructions of a listing by kind, such as "load global 128" (bits), "tensor" or "branch".
// The counts are static: an instruction in a loop counts once.
type Mix map[string]int

// Mark is a state of the project that the user named.
type Mark struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Builds gives the number of each kernel's build. Other kernels are marked by their sources alone.
	Builds map[string]int `json:"builds"`
	Notes  []string       `json:"notes,omitempty"`
}

// BaselineMark names the mark that holds one kernel's baseline.
func BaselineMark(kernel string) string { return "baseline:" + kernel }
