package capture

import (
	"time"

	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// Origin is a module as a process had it, which is all that is needed to find its source.
type Origin struct {
	Module     journal.Module `json:"module"`
	Capability int            `json:"capability"`
	Args       []string       `json:"args"`    // of the process
	Dir        string         `json:"dir"`     // likewise
	Started    time.Time      `json:"started"` // likewise
}

// Inputs is what a build was made from, as far as the host could tell the difference.
type Inputs struct {
	Sources source.Tree `json:"sources"`
	// Host is that of engine.Result. Where it is zero, Outside has the headers that are not the project's.
	Host    digest.Sum            `json:"host,omitzero"`
	Outside map[string]digest.Sum `json:"outside,omitempty"`
	Recipe  digest.Sum            `json:"recipe,omitzero"`
}

// Baseline is the inputs that are shown to give a module's code.
type Baseline struct {
	Inputs
	Kernel string `json:"kernel,omitempty"` // of a CUDA module
	// Rivals are other kernels, or for OpenCL other files, that gave the same. Once they differ, the source is not known.
	Rivals []string `json:"twins,omitempty"`
	// Doubt is why the program's host side may have been built from other sources, or "".
	Doubt string `json:"doubt,omitempty"`

	// Pieces make the text of an OpenCL program, and Flat is that text with its headers, as they were.
	Pieces []source.Piece `json:"pieces,omitempty"`
	Flat   []byte         `json:"flat,omitempty"`
	// Copy says that the text was not that of the file in Pieces, which only defines the same function.
	Copy bool `json:"copy,omitempty"`
}
