// Package why answers "why did my edit have no effect?". It compiles a file's earlier content
// in a mirror of the tree, compares the machine code, and asks the compiler's own preprocessor
// which lines it read.
//
// A question goes through these steps, and its verdict is that of the first at which the edit stops:
//
//  1. file.go finds the edit, and reach.go the kernels that read the file. Copies and generators are followed to what they make.
//  2. compare.go compiles each kernel with and without the edit, unless stored.go finds both builds in the history.
//  3. If the machine code is the same, explain.go says why, from a survey of the lines that the preprocessor read:
//     branches.go for skipped ones, macros.go for definitions, usage.go for code that no entry point uses.
//  4. If it differs, follow.go and observed.go take it on to the files that programs load, and to what they launched.
//  5. conclude.go joins the kernels' verdicts, and caveats.go adds what the sources suggest but no compile proves.
//
// Only machine code decides whether an edit had an effect. Python has its own steps 1 to 4, in the files named for it.
//
// Its functions leave Workspace.Graph alone, so a server can run any number beside its loop. Paths in
// arguments are absolute; those in answers are as Workspace.Show gives them.
package why

import (
	"github.com/kdev-tools/kdev/internal/explain/baseline"
	"github.com/kdev-tools/kdev/internal/model"
)

// Options bounds the work on one question.
type Options struct {
	Kernels []string // judge only these
	All     bool     // judge every kernel that the file reaches, however long that takes
	// Since is the baseline that the user chose. If it is nil, a file is judged by its last save.
	Since *baseline.Ref
	// Early, if set, may get the verdict before slower evidence is gathered. It must not keep the report.
	Early func(*model.WhyReport)
	// SameCode, if set, may be told that the history shows no change in the machine code, before the reason is found.
	SameCode func(slow bool)
	// EachFile, if set, gets the answer for each file of Edits as it is ready.
	EachFile func(*model.WhyReport)
	// Progress, if set, is told of each kernel as work on it starts, from any goroutine.
	Progress func(kernel string)
}

// DiffOptions chooses what to compare.
type DiffOptions struct {
	To       int           // a build's number; 0 is the latest
	From     int           // 0 is the build before To
	Since    *baseline.Ref // in place of From
	Function string        // only the listings whose name holds this
	Level    string        // list this text, such as ttgir, in place of the machine code
	Stat     bool          // figures in place of listings
}
