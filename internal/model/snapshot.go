package model

import (
	"slices"
	"strings"
	"time"
)

// Snapshot is the whole state at one moment. Nothing in it ever changes, and a kernel or save
// that is as it was keeps its pointer, so comparing two snapshots is cheap.
type Snapshot struct {
	Root       string
	Started    time.Time
	Kernels    []*Kernel // sorted by name
	Saves      []*Save   // the latest, oldest first
	Generators []Generator
	Findings   []Finding        // of the files under loads
	Processes  []Process        // under `kdev run`, the newest first
	Timings    map[int][]Timing // by the number of the save
	Notices    []Notice
	Paused     bool
	Setup      *Setup
}

// Kernel returns the kernel with a name, or nil.
func (s *Snapshot) Kernel(name string) *Kernel {
	if i, found := slices.BinarySearchFunc(s.Kernels, name, func(k *Kernel, name string) int { return strings.Compare(k.Name, name) }); found {
		return s.Kernels[i]
	}
	return nil
}

// LastSave returns the latest save, or nil.
func (s *Snapshot) LastSave() *Save {
	if len(s.Saves) == 0 {
		return nil
	}
	return s.Saves[len(s.Saves)-1]
}

// Count counts kernels by state.
func Count(kernels []*Kernel) map[State]int {
	counts := map[State]int{}
	for _, k := range kernels {
		counts[k.State]++
	}
	return counts
}

// Setup is the machine, and how the kernels were found.
type Setup struct {
	Devices       []Device
	Targets       []Target
	Compilers     []Compiler
	IncludeRoots  []InferredRoot
	Advice        string // how to replace guessed flags with the build's
	Imports       []string
	LeftOut       []string // sources that the imported build leaves out
	Fragments     []Fragment
	InStrings     []string // host sources that have a kernel only in a string
	Untrusted     []TrustRequest
	Variables     map[string]string // see Status
	Polling       bool
	PollReason    string
	CacheDir      string
	CacheLimit    int64
	Jobs          int
	MaxBackground int
	Editor        string // the editor key of kdev.toml
}

// DefaultTargets returns the targets that nobody named, and that no local GPU has.
func (s *Setup) DefaultTargets() (archs []string) {
	for _, target := range s.Targets {
		if target.From == FromDefault {
			archs = append(archs, target.Arch)
		}
	}
	return archs
}

// Compiler is a program that some kernel needs.
type Compiler struct {
	Name    string `json:"name"`
	Path    string `json:"path"` // "" if it is not installed
	Version string `json:"version,omitempty"`
	Install string `json:"install,omitempty"`
	Kernels int    `json:"kernels"`
}

// Notice is something that the user should know, with its remedy.
type Notice struct {
	Problem bool   `json:"problem"`         // false: it only informs
	Doubt   bool   `json:"doubt,omitempty"` // no result can be vouched for while it stands
	Text    string `json:"text"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	// Compiler is set if it concerns only the kernels of one.
	Compiler string `json:"-"`
}

// Generator is one [[generate]] entry.
type Generator struct {
	Command string         `json:"command"` // ready to paste into a shell
	Outputs []string       `json:"outputs"`
	State   GeneratorState `json:"state"`
	Reason  string         `json:"reason"` // names the input that caused the drift
	Log     string         `json:"log,omitempty"`
}

// GeneratorState says whether generated files match their inputs.
type GeneratorState string

// The states of a generator.
const (
	InStep           GeneratorState = "current"
	Drifted          GeneratorState = "drifted"
	Generating       GeneratorState = "running"
	GeneratorFailed  GeneratorState = "failed"
	GeneratorUnknown GeneratorState = "unknown" // it has never been run or compared here
)

// Log is a kernel's compiler output.
type Log struct {
	Text []byte
	Live bool
}
