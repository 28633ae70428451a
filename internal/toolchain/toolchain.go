// Package toolchain is what kdev needs from a compiler. Each family of compilers implements it
// in a package of its own, and package families lists them.
package toolchain

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/environ"
)

// Command is a program to run, exactly as a build would run it.
type Command struct {
	Dir      string   // absolute
	Args     []string // Args[0] is the compiler
	Env      []string // complete, as from os.Environ
	Programs Programs
}

// Getenv returns the value of a variable in the command's environment.
func (c Command) Getenv(name string) string { return environ.Get(c.Env, name) }

// Abs resolves path as the command would. It keeps "..", which may lead out of a linked folder.
func (c Command) Abs(path string) string {
	if filepath.IsAbs(path) {
		return Tidy(path)
	}
	return Tidy(c.Dir + "/" + path)
}

// Tidy is filepath.Clean for an absolute path, except that it keeps "..".
func Tidy(path string) string {
	if !strings.Contains(path, "/..") {
		return filepath.Clean(path)
	}
	parts := slices.DeleteFunc(strings.Split(path, "/"), func(p string) bool { return p == "" || p == "." })
	return "/" + strings.Join(parts, "/")
}

// Search is where a command looks for headers, as far as its arguments and environment tell.
// All folders are absolute and in search order. The compiler's built-in folders are not listed.
type Search struct {
	Quote   []Folder // only for #include "x", after the includer's folder
	Angle   []Folder // for both forms
	Forced  []string // -include and -imacros names, as written
	Defines []string // "NAME", "NAME=VALUE" or "F(x)=VALUE", with those that -U removes left out
}

// Folder is one entry of a search path.
type Folder struct {
	Path string
	Flag string // what put it there, such as "-Iinclude" or "CPATH"
}

// Job is a command that a family has understood. Parsing runs no program.
type Job struct {
	Family   Family
	Command  Command
	Program  string // absolute path of the compiler; "" when it is not installed
	Language lang.Language
	Source   string // absolute
	Output   string // absolute
	Depfile  string // absolute; "" when the command writes none
	Targets  []string
	Search   Search

	// Args are the arguments that decide the result: without the compiler, the output, and the
	// options that only shape the depfile or write files on the side.
	Args []string
	// DepArgs are the options that ask for and shape the depfile, but for its path.
	DepArgs []string
	// OutputArg is the output as the command spells it, which a depfile repeats.
	OutputArg string
	// Env holds the variables that parsing looked at, sorted. Records cover those that the compiler reads.
	Env []string
	// Variables names them, set or not.
	Variables   []string
	OptionFiles []string // absolute
	// Others are the arguments that name further kernel sources. Args leaves them out.
	Others []string

	// Linked is the absolute path of what a command that also links writes. Output is then an object that it never leaves.
	Linked string
	// Separable says that such a command gives the same with objects in place of its kernel sources.
	Separable bool

	// Relocatable says that device symbols may stay undefined until a later link.
	Relocatable bool
	// Native says that the command asks this machine for its target.
	Native bool
	// Bypass is why the launcher must run the command itself: it does more than Args describes.
	Bypass string
	// Uncacheable is why no result can be reused safely.
	Uncacheable string
}

// ErrNotKernel means that a command compiles no GPU source: it links, prints a version,
// only preprocesses, or compiles host code.
var ErrNotKernel = errors.New("the command compiles no kernel")

// Spec asks a family for its default command, which compiles device code only.
type Spec struct {
	Language lang.Language
	Source   string // as it should appear in the command
	Output   string
	Arch     string
	Flags    []string // a target among them replaces Arch
	Guessed  bool     // nobody gave flags, so allow what real projects commonly need
	Remedies []Remedy // what the source has asked for beyond that
	Programs Programs
}

// Info describes a family.
type Info struct {
	Name      string          // the value of the compiler key in kdev.toml
	Languages []lang.Language // what it compiles
	Install   string          // how to get it, for the notice when it is missing
}

// Family is one kind of compiler.
type Family interface {
	Info() Info
	// Recognises reports whether a program with this base name belongs to the family.
	Recognises(name string) bool
	// Default returns the device-only command for spec. The compiler need not be installed.
	Default(dir string, env []string, spec Spec) Command
	// Extension is the usual ending of what Default's command writes, with the dot.
	Extension(language lang.Language) string
	// Parse understands a command, or returns ErrNotKernel.
	Parse(cmd Command) (*Job, error)
	// Open starts an attempt to build a job that Parse returned.
	Open(job *Job, ws BuildEnv) Session
}

// Backend is a compiler that another family runs, as hipcc runs nvcc. No family imports another:
// package families hands each its backend.
type Backend interface {
	Family
	Inspector
	HostCompiler
	Slicer
}
