// Package toolchain is what kdev needs from a compiler. Each family of compilers implements it
// in a package of its own, and package families lists them.
//
// A [Family] parses a [Command] into a [Job], and runs nothing for that. To build a job, the engine opens a [Session].
// That first gives the [Preprocessed] source, which keys the cache, and compiles only after a miss.
// A family may also be an [Inspector], a [HostCompiler] or a [Slicer], and may have a [CompilerPool].
//
// What families share lies beside them: steps runs their programs, trace reads the output of -E,
// checkpoint forks a stopped compiler, and compilerlog reads their messages.
package toolchain

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
)

// Info describes a family.
type Info struct {
	Name      string          // the value of the compiler key in kdev.toml
	Languages []lang.Language // what it compiles
	Install   string          // how to get it, for the notice when it is missing
	// Programs are the base names under which builds start it. * is any text, and a # at the end is a version.
	// A family with none serves only commands that kdev itself makes.
	Programs []string
	// Unrouted says that `kdev run` leaves its programs alone, as the launcher could do nothing for them.
	Unrouted bool
}

// Recognises reports whether a program with this base name belongs to the family.
func (i Info) Recognises(name string) bool {
	return slices.ContainsFunc(i.Programs, func(pattern string) bool {
		stem := name
		pattern, versioned := strings.CutSuffix(pattern, "#")
		if versioned {
			stem = strings.TrimRight(name, "0123456789.")
		}
		matches, _ := path.Match(pattern, stem) // The patterns are sound.
		return matches && versioned == (stem != name)
	})
}

// Family is one kind of compiler.
type Family interface {
	Info() Info
	// Default returns the device-only command for spec. The compiler need not be installed.
	Default(dir string, env []string, spec Spec) Command
	// Extension is the usual ending of what Default's command writes, with the dot.
	Extension(language lang.Language) string
	// Parse understands a command, or returns ErrNotKernel.
	Parse(cmd Command) (*Job, error)
	// Open starts an attempt to build a job that Parse returned.
	Open(job *Job, build BuildEnv) Session
}

// Backend is a compiler that another family runs, as hipcc runs nvcc. No family imports another:
// package families hands each its backend.
type Backend interface {
	Family
	Inspector
	HostCompiler
	Slicer
}

// CompilerPool keeps compilers loaded from one save to the next. It is safe for concurrent use,
// but calls of Idle must take turns.
type CompilerPool interface {
	// Attach returns the job, or a copy that gives the same result with a warm compiler's help.
	Attach(job *Job) *Job
	// Idle says that the compiles which a save caused are over, and works ahead for the next.
	Idle(ctx context.Context)
	// Close ends the compilers.
	Close()
}
