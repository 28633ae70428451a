// Package gpubin turns GPU binaries into functions: a hash of the machine code of each entry point, and the
// resources that it takes. Reading needs no tool; only disassembly runs one.
//
// Hashes err toward "changed": what cannot be attributed to one function counts for all that might use it.
//
// A file goes through three stages:
//
//  1. An unpacker takes off its containers, and yields an image for each target: container.go, fatbin.go, bundle.go, embedded.go.
//  2. The image's parser makes a module, a graph of what uses what: cubin.go, ptx.go, amd.go, spirv.go, bitcode.go.
//  3. A function's hash covers all nodes that it reaches (graph.go), and read.go sums the modules up in a [Binary].
//
// On top of that, [Compare] and [Summarize] word how two binaries differ, [Disassemble] runs a tool for each
// image (list*.go), and [Diff] aligns two listings (align.go). [ImageFor] picks what a driver would load, and
// [Program] tells whether a linked file holds an object's host code.
//
// Any input may be damaged or hostile. So all reading goes through a span, which checks bounds, and all work is limited.
package gpubin

import (
	"errors"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// HashVersion changes whenever the same binary would get another hash. Store it beside stored hashes.
const HashVersion = 4

// ErrNoDeviceCode means that the input is sound, or of no known format, and holds nothing for a GPU.
var ErrNoDeviceCode = errors.New("no device code")

// Binary is the device code of one file.
type Binary struct {
	// Functions are the entry points, one per target, sorted by name and target.
	Functions []model.Function `json:"functions"`
	// Secondary can run too, but is shown only where Functions hide a change: the entry points of the PTX that a
	// fatbin holds beside a cubin, for newer GPUs, and the device functions that PTX exports.
	Secondary []model.Function `json:"secondary,omitempty"`
	// Unread are the parts that kdev cannot parse. Each has its format for a name, and the hash of its bytes.
	Unread []model.Function `json:"unread,omitempty"`
	// Hash covers all machine code, also what no entry point uses, and Unread. See Equal.
	Hash digest.Sum `json:"hash"`
	// Undefined are the device symbols that the file needs from another, less those of the driver and runtime.
	Undefined []model.Symbol `json:"undefined,omitempty"`
	// Defined are the device symbols that the file offers to others.
	Defined []model.Symbol `json:"defined,omitempty"`
	// Relocatable means that the code must pass a device link before it can run.
	Relocatable bool `json:"relocatable,omitempty"`
}
