package toolchain

import (
	"context"
	"strings"
)

// Slicer is a Family whose pass for one target can be run on a part of the preprocessed source.
type Slicer interface {
	// SliceSteps may return ErrUnknownPlan. stub is a file's name in ws.Scratch.
	SliceSteps(ctx context.Context, job *Job, ws BuildEnv, stub string) (*SliceSteps, error)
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
	move := func(words []string) (moved []string) {
		for _, word := range words {
			moved = append(moved, strings.ReplaceAll(word, s.Scratch, scratch))
		}
		return moved
	}
	files := move([]string{s.Input, s.Output})
	in := &SliceSteps{
		Env: move(s.Env), Scratch: scratch, Preprocess: move(s.Preprocess), PreprocessStub: move(s.PreprocessStub),
		Input: files[0], Output: files[1], Targets: s.Targets,
	}
	for _, step := range s.Compile {
		in.Compile = append(in.Compile, move(step))
	}
	return in
}
