package remote_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

// BenchmarkRemoteCompile gives what srun, kdev on the node and the check at home add to a
// compile after an edit. The kernel is tiny, so that its own time does not drown the difference.
func BenchmarkRemoteCompile(b *testing.B) {
	s, c := startSlurm(b), newCheckout(b)
	c.args, c.env = strings.Fields("nvcc -x cu -cubin -arch=sm_90"), append(c.env, s.env...)
	cluster := c.cluster("")
	cluster.Exec, cluster.Kdev = []string{"srun", "--ntasks=1"}, b.TempDir()+"/kdev"
	if out, err := exec.Command("go", "build", "-o", cluster.Kdev, "../../../cmd/kdev").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	value := "1"
	afterEdit := func(build func(engine.Request) (*engine.Result, error)) time.Duration {
		value += "+1"
		c.write("v.h", "#define V "+value+"\n")
		start := time.Now()
		result, err := build(c.request())
		must(b, err)
		c.expect(result, engine.Good, model.Compiled, result.Where)
		return time.Since(start)
	}
	here := func(req engine.Request) (*engine.Result, error) { return c.engine.Build(b.Context(), req) }
	there := func(req engine.Request) (*engine.Result, error) { return c.send(b.Context(), cluster, req) }
	afterEdit(here) // Each side hashes the compiler once.
	afterEdit(there)
	var local, added, bare []time.Duration
	for b.Loop() {
		took := afterEdit(here)
		local, added = append(local, took), append(added, afterEdit(there)-took)
		start := time.Now()
		must(b, s.command("srun", "--ntasks=1", "true").Run())
		bare = append(bare, time.Since(start))
	}
	for unit, times := range map[string][]time.Duration{"ms/local": local, "ms/overhead": added, "ms/srun-true": bare} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
	}
}
