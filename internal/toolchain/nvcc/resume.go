package nvcc

import (
	"bytes"
	"context"
	"os"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/checkpoint"
)

// Checkpoints is a toolchain.CompilerPool that keeps cicc and cudafe++ stopped after a source's headers.
type Checkpoints struct{ *checkpoint.Pool }

// NewCheckpoints starts nothing yet.
func NewCheckpoints(store *cache.Store) Checkpoints { return Checkpoints{checkpoint.NewPool(store)} }

// Attach implements toolchain.CompilerPool.
func (c Checkpoints) Attach(job *toolchain.Job) *toolchain.Job {
	if _, ours := job.Family.(Family); !ours {
		return job
	}
	attached := *job
	attached.Family = Family{checkpoints: c.Pool}
	return &attached
}

// Idle implements toolchain.CompilerPool. Checkpoints are made by the compiles themselves.
func (Checkpoints) Idle(context.Context) {}

// resume runs a front end from a checkpoint. It returns nil if the step is still to be run.
func (s *session) resume(ctx context.Context, st step) *toolchain.Outcome {
	if s.checkpoints == nil || s.readsSources || st.role != hostFront && st.role != toPTX {
		return nil
	}
	run := checkpoint.Step{
		Dir: s.job.Command.Dir, Env: s.plan.env, Args: shell(st.line),
		Spelling: []string{st.after(stubFlag), st.after(generatedFlag)},
	}
	// The steps of one compile must not take each other's places, nor must each kernel of a long queue pay for a checkpoint.
	run.Spares = s.began
	if s.build.Parallel < 2 {
		run.Spares = s.began.Add(-time.Minute)
	}
	for i := range s.passes {
		if path := s.plan.steps[i].output(); slices.Contains(st.words, path) {
			run.Source, run.Stem = path, stemOf(path)
		}
	}
	var err error
	if run.Text, err = os.ReadFile(run.Source); err != nil {
		return nil
	}
	// The last marker that returns from a header is where the source's own code starts.
	run.Headers = bytes.LastIndex(run.Text, []byte("\" 2\n"))
	if id := st.after(moduleIDFlag); id != "" && !slices.Contains(st.words, generateID) {
		run.Inputs = []string{id}
	}
	env := environ.Without(s.plan.env, "TMPDIR")
	run.Key = digest.OfFields(append(s.describeStep("checkpoint", st, run.Stem), env...)...)
	return s.checkpoints.Run(ctx, s.build, run)
}
