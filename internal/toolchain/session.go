package toolchain

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
)

// Session is one attempt to build a job. Preprocess comes first; Compile follows only when
// the cache has no result for the preprocessed source. Preprocess may be called again, to confirm that nothing has changed.
type Session interface {
	// Preprocess finds what the compiler sees now. It may return ErrUnknownPlan.
	Preprocess(ctx context.Context) (*Preprocessed, error)
	// Compile writes BuildEnv.Output. After ErrUnknownPlan it runs the compiler as it is.
	Compile(ctx context.Context) (*Outcome, error)
}

// ErrUnknownPlan means that kdev cannot tell what the compiler will do, so nothing may be reused.
var ErrUnknownPlan = errors.New("kdev does not recognise the steps that the compiler plans")

// BuildEnv is what the engine lends to a session.
type BuildEnv struct {
	Scratch  string      // an empty folder, removed afterwards
	Output   string      // where the artifact goes, inside Scratch
	Group    *proc.Group // runs its programs, and ends them when the attempt does
	Parallel int         // how many steps may run side by side
	Live     io.Writer   // gets compiler output as it is written; safe for concurrent use
	Roots    []string    // folders whose location must not matter, unless the output embeds it
	Memo     Memo
	PCHs     PCHCache // nil where nothing is to be precompiled
	// Overlay takes what the programs write in the user's folders. Observed is told what each of them did.
	Overlay  *ptrace.Overlay
	Observed func(run ptrace.Report)
	// DeviceCode is called with the device binaries as soon as they exist, if more work follows.
	DeviceCode func(paths []string)
}

// Show passes compiler output on to Live. A lost live view must not fail the compile, so there is no error.
func (b BuildEnv) Show(output []byte) { _, _ = b.Live.Write(output) }

// Memo keeps by-products between compiles. Losing one only costs time.
type Memo interface {
	// Recall returns what Remember stored, if nothing that its run used has changed since.
	// The compile then depends on the same things.
	Recall(key digest.Sum) ([]byte, bool)
	Remember(key digest.Sum, data []byte, madeBy ptrace.Report)
}

// PCHCache keeps files that are slow to make and that many compiles share: precompiled headers.
type PCHCache interface {
	// Find returns what key's recipe wrote, if all that it saw still holds. path is "" if it wrote nothing.
	Find(key digest.Sum) (path string, found bool)
	// Request has the recipe run when that costs least, which may be never. The caller runs beside,
	// which does the work if the time is now, next to its own.
	Request(ctx context.Context, key digest.Sum, recipe PCHRecipe) (beside func())
}

// PCHRecipe writes BuildEnv.Output, or nothing, and returns what it saw.
type PCHRecipe func(ctx context.Context, build BuildEnv) (*Preprocessed, error)

// Inputs is all that a compiler took from the file system. Paths are absolute, and spelled
// as the compiler would open them.
type Inputs struct {
	Sources  []string  // read as C-like source, so only their tokens matter
	Data     []string  // read byte for byte, and able to change the result past the preprocessor
	Options  []string  // read byte for byte, with all their effect visible in the preprocessed source
	Tools    []string  // programs and their libraries
	Absent   []string  // looked for, and not a file
	Probed   []string  // only whether it is a file, a folder or missing matters
	Links    []string  // where it really leads matters
	Listings []string  // folders whose list of names matters
	Programs []Program // found through PATH
}

// lists returns the lists of paths.
func (in *Inputs) lists() []*[]string {
	return []*[]string{&in.Sources, &in.Data, &in.Options, &in.Tools, &in.Absent, &in.Probed, &in.Links, &in.Listings}
}

// Add appends another set of inputs.
func (in *Inputs) Add(other Inputs) {
	for i, list := range in.lists() {
		*list = append(slices.Clip(*list), *other.lists()[i]...)
	}
	in.Programs = append(slices.Clip(in.Programs), other.Programs...)
}

// Without returns the inputs less the paths that match.
func (in Inputs) Without(match func(path string) bool) Inputs {
	for _, list := range in.lists() {
		*list = lists.Without(*list, match)
	}
	return in
}

// Program is a tool that was looked up by name.
type Program struct {
	Name string
	Path string
}

// Preprocessed is what the compiler sees of a job at one moment. Its Inputs need not list what
// BuildEnv.Observed was told.
type Preprocessed struct {
	Inputs
	// Derived is a folder of files that kdev made from the Inputs, so that they are no inputs of their own.
	Derived string
	// Chain and Defines let the engine find what __has_include may have probed.
	Chain   []string
	Defines []string

	// Tokens covers the preprocessed tokens of every pass.
	Tokens digest.Sum
	// HostSide, for a language with host code, computes syntax.HostSide over the project's own files.
	HostSide func() digest.Sum
	// Layout covers how those tokens are spread over lines, if that can change the compiler's warnings.
	Layout digest.Sum
	// Lines, for each pass, lets replayed messages be checked. A family may leave it empty.
	Lines [][]Line
	// Plan holds the words of the steps after preprocessing, free of scratch paths.
	Plan []string
	// Warnings is what the preprocessor printed.
	Warnings []byte
	Depfile  []byte

	// Failed means that preprocessing failed. Inputs holds what was seen until then.
	Failed bool
	// InputsChanged means that the disk no longer agrees with what the compiler found.
	InputsChanged bool
	// Rereads means that Compile reads the sources again, so they must hold still until it ends.
	Rereads bool
	// Sensitivity says how much of the sources' form reaches the result.
	Sensitivity Sensitivity
	// Embeds lists those of BuildEnv.Roots whose path the result may hold.
	Embeds []string
	// EmbedsFolder means that it holds the path of the folder in which the command runs.
	EmbedsFolder bool
	// Volatile is why only preprocessing can tell whether a result still holds.
	Volatile string
}

// Line ties a line of a source to the tokens of a pass. When two preprocessed sources have the same tokens,
// it tells whether a message about a line of one fits a line of the other.
type Line struct {
	File   string // as the compiler spells it
	Number int
	Token  int // the index of its first token
}

// Clone returns a copy with lists of its own.
func (pre Preprocessed) Clone() *Preprocessed {
	for _, list := range append(pre.lists(), &pre.Chain, &pre.Defines, &pre.Plan, &pre.Embeds) {
		*list = slices.Clone(*list)
	}
	pre.Programs, pre.Lines = slices.Clone(pre.Programs), slices.Clone(pre.Lines)
	pre.Warnings, pre.Depfile = slices.Clone(pre.Warnings), slices.Clone(pre.Depfile)
	return &pre
}

// IsDerived reports whether a path is in the folder Derived.
func (pre *Preprocessed) IsDerived(path string) bool {
	return pre.Derived != "" && filesys.Within(filepath.Clean(path), pre.Derived)
}

// Sensitivity is how much of a source file can reach the result, beyond what Preprocessed.Tokens covers.
type Sensitivity uint8

// The sensitivities, from least to most.
const (
	TokensOnly   Sensitivity = iota // nothing
	SourceTokens                    // every token and its position, even in inactive branches
	SourceBytes                     // comments too
)

// MaxLog is how much of one program's output is kept. Deep template errors reach a few megabytes.
const MaxLog = 64 << 20

// Outcome is how a compile ended.
type Outcome struct {
	Exit           proc.Exit
	Stdout, Stderr []byte
	// Run is what the program did, if the outcome is that of one.
	Run ptrace.Report
	// InputsChanged means that the compile read other files than the preprocessed source lists.
	InputsChanged bool
}
