// Package gpubin turns GPU binaries into functions: a hash of the machine code of each entry point, and the
// resources that it takes. Reading needs no tool; only disassembly runs one.
//
// Hashes err toward "changed": what cannot be attributed to one function counts for all that might use it.
package gpubin

import (
	"errors"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// HashVersion changes whenever the same binary would get another hash. Store it beside stored hashes.
const HashVersion = 2

// ErrNoDeviceCode means that the input is sound, or of no known format, and holds nothing for a GPU.
var ErrNoDeviceCode = errors.New("no device code")

// Binary is the device code of one file.
type Binary struct {
	// Functions are the entry points, one per target, sorted by name and target.
	Functions []Function `json:"functions"`
	// Secondary can run too, but is shown only where Functions hide a change: the entry points of the PTX that a
	// fatbin holds beside a cubin, for newer GPUs, and the device functions that PTX exports.
	Secondary []Function `json:"secondary,omitempty"`
	// Unread are the parts that kdev cannot parse. Each has its format for a name, and the hash of its bytes.
	Unread []Function `json:"unread,omitempty"`
	// Hash covers all machine code, also what no entry point uses, and Unread. See Equal.
	Hash digest.Sum `json:"hash"`
	// Undefined are the device symbols that the file needs from another, less those of the driver and runtime.
	Undefined []Symbol `json:"undefined,omitempty"`
	// Defined are the device symbols that the file offers to others.
	Defined []Symbol `json:"defined,omitempty"`
	// Relocatable means that the code must pass a device link before it can run.
	Relocatable bool `json:"relocatable,omitempty"`
}

// Symbol is a device function or variable.
type Symbol struct {
	Name    string `json:"name"`
	Mangled string `json:"mangled"`
}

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
