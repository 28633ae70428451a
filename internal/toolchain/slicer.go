package toolchain

import (
	"context"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// Slicer is a Family whose pass for one target can be run on a part of the preprocessed source.
type Slicer interface {
	// SliceSteps may return ErrUnknownPlan. stub is a file's name in build.Scratch.
	SliceSteps(ctx context.Context, job *Job, build BuildEnv, stub string) (*SliceSteps, error)
}

// SliceSteps are the commands of a job's pass for its first target. They run in the job's folder.
type SliceSteps struct {
	Env     []string
	Scratch string // the folder of the files that they write
	// Preprocess prints the preprocessed source, with -dD and -dI. PreprocessStub does that for the stub, and forces no include.
	Preprocess, PreprocessStub []string
	// Compile makes the device binary Output from the preprocessed source Input, and prints no warning.
	Compile       [][]string
	Input, Output string
	// Targets is how many such passes the job has.
	Targets int
}

// In returns the same steps for another scratch folder.
func (s SliceSteps) In(scratch string) *SliceSteps {
	move := func(word string) string { return strings.ReplaceAll(word, s.Scratch, scratch) }
	moveAll := func(words []string) []string { return lists.Map(words, move) }
	return &SliceSteps{
		Env: moveAll(s.Env), Scratch: scratch, Preprocess: moveAll(s.Preprocess), PreprocessStub: moveAll(s.PreprocessStub),
		Compile: lists.Map(s.Compile, moveAll), Input: move(s.Input), Output: move(s.Output), Targets: s.Targets,
	}
}
