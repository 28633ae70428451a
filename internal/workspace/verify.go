package workspace

import (
	"context"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Verify compiles a kernel with no help from the cache. It returns how the outcome differs from
// what was reported, or "" if it does not.
func (b Builder) Verify(ctx context.Context, k *project.Kernel, reported *model.Kernel) (difference string, err error) {
	err = b.ws.Engine.Verify(ctx, b.ws.Request(k), func(output string, outcome *toolchain.Outcome) error {
		switch fresh := reported.State == model.Fresh; {
		case fresh && !outcome.Exit.OK():
			difference = "a clean compile fails"
		case !fresh && outcome.Exit.OK():
			difference = "a clean compile succeeds"
		case fresh:
			cached, err := gpubin.ReadOutput(reported.Artifact, Producer(k))
			if err != nil {
				return err
			}
			clean, err := gpubin.ReadOutput(output, Producer(k))
			if !gpubin.Equal(cached, clean) {
				difference = "a clean compile gives other machine code"
			}
			return err
		}
		return nil
	})
	return difference, err
}
