package model

import (
	"fmt"
	"time"
)

// Process is a program that ran under `kdev run` and used a GPU.
type Process struct {
	PID     int       `json:"pid"`
	Command string    `json:"command"`
	Running bool      `json:"running"`
	Live    bool      `json:"live"` // edits are swapped into it
	Started time.Time `json:"started"`
	// Functions are those of the project that it launched, or tried to.
	Functions []Launched `json:"functions"`
	// LibraryFunctions counts the others.
	LibraryFunctions int `json:"library_functions"`
	// Problems are modules that it could not load, and gaps in its record.
	Problems []string `json:"problems,omitempty"`

	Run      string `json:"-"` // the same for all processes of one `kdev run`
	Complete bool   `json:"-"` // every launch was seen
}

// CodeVerdict says whether the code that a function last ran is what its source gives now.
type CodeVerdict string

// The verdicts on running code.
const (
	CodeCurrent CodeVerdict = "current"
	CodeStale   CodeVerdict = "stale"
	CodeSwapped CodeVerdict = "swapped" // current, through a swap
	CodeUnknown CodeVerdict = "unknown"
)

// Shape is how a function was launched.
type Shape struct {
	Grid   [3]uint32 `json:"grid"`
	Block  [3]uint32 `json:"block"` // 0 where an OpenCL driver chose it; Grid then counts work-items
	Shared uint32    `json:"shared"`
}

func (s Shape) String() string {
	spell := func(d [3]uint32) string {
		switch {
		case d[2] > 1:
			return fmt.Sprintf("%d×%d×%d", d[0], d[1], d[2])
		case d[1] > 1:
			return fmt.Sprintf("%d×%d", d[0], d[1])
		}
		return fmt.Sprint(d[0])
	}
	if s.Block[0] == 0 {
		return spell(s.Grid) + " work-items"
	}
	return "grid " + spell(s.Grid) + ", block " + spell(s.Block)
}

// Launched is one function of one process.
type Launched struct {
	Name     string      `json:"name"` // without scope, template arguments or parameters
	Symbol   string      `json:"symbol"`
	Kernel   string      `json:"kernel"` // "" if its source is not known
	Launches uint64      `json:"launches"`
	Shape                // of the last launch
	Shapes   []Shape     `json:"shapes"` // the first few that differ
	Verdict  CodeVerdict `json:"verdict"`
	Reason   string      `json:"reason,omitempty"`
	// Restart is why a process under --live cannot be given the current code.
	Restart string `json:"restart,omitempty"`
	// File is where its code was loaded from; "" for memory.
	File            string `json:"file,omitempty"`
	FromPTX         bool   `json:"from_ptx,omitempty"`
	SwappedLaunches uint64 `json:"swapped_launches,omitempty"`
	Failures        uint32 `json:"failures,omitempty"` // launches that the driver refused
	Error           string `json:"error,omitempty"`    // of the last of them

	Source  string `json:"-"` // of Kernel
	Pending bool   `json:"-"` // the current code takes over at its next launch
	// Persists says that a new start would run the old code again.
	Persists bool   `json:"-"`
	Code     string `json:"-"` // identifies the current code
	// Texts are the sources that it was judged against, by absolute path.
	Texts map[string][]byte `json:"-"`
}

// Processes is what `kdev ps` gives.
type Processes struct {
	Processes []Process `json:"processes"`
}

// State says in a word or two whether the process runs, and how.
func (p Process) State() string {
	switch {
	case p.Running && p.Live:
		return "running, live"
	case p.Running:
		return "running"
	}
	return "ended"
}

// Count words the launches.
func (f Launched) Count() string { return launches(f.Launches) }

func launches(n uint64) string {
	if n == 1 {
		return "1 launch"
	}
	return fmt.Sprintf("%d launches", n)
}

// Remarks word all that qualifies the verdict.
func (f Launched) Remarks() (remarks []string) {
	if f.Restart != "" {
		remarks = append(remarks, "restart needed: "+f.Restart)
	} else if f.Reason != "" {
		remarks = append(remarks, f.Reason)
	}
	if f.Verdict == CodeStale && f.File != "" {
		remarks = append(remarks, "loaded from "+f.File)
	}
	if f.Failures > 0 {
		remarks = append(remarks, fmt.Sprintf("%s failed: %s", launches(uint64(f.Failures)), f.Error))
	}
	if f.FromPTX {
		remarks = append(remarks, "the driver compiled it from PTX, since its module has no code for this GPU")
	}
	return remarks
}
