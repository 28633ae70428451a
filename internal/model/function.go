package model

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Function is an entry point, for one target. A resource that the format does not record is 0.
type Function struct {
	Name string `json:"name"` // demangled: "scale(float*)"
	// Symbol is the mangled name without build names, so it is the same in every build of one source.
	Symbol string `json:"symbol"`
	Arch   string `json:"arch"`
	// Hash covers the code, the launch attributes, and the data and callees that the function uses.
	Hash            digest.Sum `json:"hash"`
	Registers       int        `json:"registers"` // per thread; vector registers on AMD
	ScalarRegisters int        `json:"scalar_registers,omitempty"`
	Spills          int        `json:"spills"` // bytes
	Shared          int        `json:"shared"` // static bytes per block
	Stack           int        `json:"stack"`  // bytes per thread
	Size            int        `json:"size"`   // bytes of code
	MaxThreads      int        `json:"max_threads,omitempty"`
	// Occupancy is the theoretical share, up to 1, of a multiprocessor's warps that can be resident. 0 is unknown.
	Occupancy float64 `json:"occupancy"`
	// Copies are the hashes of the differing definitions, where a library has several under one name. Hash covers all.
	Copies []digest.Sum `json:"copies,omitempty"`
}

// Has reports whether f, or one of its copies, has a hash.
func (f Function) Has(hash digest.Sum) bool { return f.Hash == hash || slices.Contains(f.Copies, hash) }

// Symbol is a device function or variable.
type Symbol struct {
	Name    string `json:"name"`
	Mangled string `json:"mangled"`
}

// Change says how a function differs from an earlier build.
type Change string

// The changes.
const (
	Same    Change = "same"
	Changed Change = "changed"
	Added   Change = "added"
	Removed Change = "removed"
)

// Delta is a function as it is now (as it was, if Removed) with its change.
type Delta struct {
	Function
	Change Change    `json:"change"`
	Before *Function `json:"before,omitempty"` // nil if Added
}

// Differing returns the deltas of the functions that are not the same.
func Differing(deltas []Delta) []Delta {
	return lists.Keep(deltas, func(d Delta) bool { return d.Change != Same })
}

// Unchanged returns the functions that exist, each compared with itself.
func Unchanged(deltas []Delta) []Delta {
	var same []Delta
	for _, d := range deltas {
		if d.Change != Removed {
			same = append(same, Delta{Function: d.Function, Change: Same})
		}
	}
	return same
}
