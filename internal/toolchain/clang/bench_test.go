package clang

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/engine"
	"github.com/kdev-tools/kdev/internal/toolchain/trial"
)

// BenchmarkSave reports how many times faster than hipcc the engine turns a save into machine code.
func BenchmarkSave(b *testing.B) {
	for _, standard := range []string{"c++11", "c++17"} {
		b.Run(standard, func(b *testing.B) {
			tree := newTree(b, nil)
			job, saves := jobOf(tree, "hipcc --genco --offload-arch=gfx90a k.hip -o out -std="+standard), 0
			save := func() time.Duration {
				saves++
				tree.Write(trial.Files{"k.hip": fmt.Sprintf("#include <hip/hip_runtime.h>\n__global__ void scale(float *x) { x[threadIdx.x] *= %d; }", saves)})
				start := time.Now()
				tree.Artifact(tree.Build(job, engine.Compiled))
				return time.Since(start)
			}
			save()
			save()
			var ours, theirs []time.Duration
			for b.Loop() {
				ours = append(ours, save())
				cmd, start := exec.CommandContext(b.Context(), job.Program, job.Command.Args[1:]...), time.Now()
				cmd.Dir, cmd.Env = tree.Root, tree.Env
				tree.Check(cmd.Run())
				theirs = append(theirs, time.Since(start))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours)*1000, "kdev-ms")
			b.ReportMetric(median(theirs)*1000, "hipcc-ms")
			b.ReportMetric(median(theirs)/median(ours), "times-faster")
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}
