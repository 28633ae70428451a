package remote_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sources"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// busyServer is a loop whose one local slot is held by a.cu, so that k.hip goes to the cluster.
type busyServer struct {
	*checkout
	*rebuild.Loop
	slot gate
}

// serve names the jobs after the test.
func (c *checkout) serve(s *slurm, flags ...string) *busyServer {
	c.env = append(c.env, s.env...)
	return c.serveThrough(append([]string{"srun", "--job-name=" + c.t.Name()}, flags...)...)
}

func (c *checkout) serveThrough(exec ...string) *busyServer {
	list := func(words ...string) string { return "['" + strings.Join(words, "', '") + "']" }
	b := &busyServer{checkout: c, slot: c.gate("slot")}
	c.write("a.cu", "")
	c.write("kdev.toml", fmt.Sprintf("jobs = 1\n[[kernel]]\nsrc = 'a.cu'\ncmd = %s\n[[kernel]]\nsrc = '*.hip'\ncmd = %s\n[remote]\njobs = 1\nexec = %s\n",
		list("sh", "-c", "cat ../slot >{out}"), list(slices.Concat(clang, []string{"{src}", "-o", "{out}"})...), list(exec...)))
	ws, err := workspace.Open(workspace.Options{Root: c.root, Store: c.store, Env: c.env, Arch: []string{"gfx90a"}})
	must(c.t, err)
	b.Loop, err = sources.Start(ws, sources.Options{Watch: true})
	must(c.t, err)
	c.t.Cleanup(b.Close)
	return b
}

// await returns k.hip once it is in a state, with the notices.
func (b *busyServer) await(state model.State, where string) (*model.Kernel, string) {
	b.t.Helper()
	for deadline := time.After(forever); ; {
		snapshot, outdated := b.Snapshot()
		k, notices := snapshot.Kernels[1], fmt.Sprint(snapshot.Notices)
		if k.State == state && k.Where == where {
			return k, notices
		} else if k.State == model.Failed {
			b.t.Fatalf("it failed: %v", k.Diagnostics)
		}
		select {
		case <-outdated:
		case <-deadline:
			b.t.Fatalf("waited for %s on %q, and it is %s on %q (%s); %s", state, where, k.State, k.Where, k.Reason, notices)
		}
	}
}

// fallsBack frees the local slot, and expects the kernel to be compiled there.
func (b *busyServer) fallsBack(why string) {
	b.t.Helper()
	must(b.t, b.slot.hold().Close())
	k, notices := b.await(model.Fresh, "")
	if contains(b.t, notices, "k.hip falls back to this machine: "+why); k.Outcome != model.Compiled {
		b.t.Errorf("its outcome is %s", k.Outcome)
	}
}

func TestSlurm(t *testing.T) {
	t.Parallel()
	s, node := startSlurm(t), "node "+hostname(t)
	story := func(name string, tell func(t *testing.T, c *checkout)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tell(t, newCheckout(t))
			eventually(t, "an empty queue", func() bool { return s.jobs(t.Name()) == "" })
		})
	}
	// stuck returns once the node's compiler waits for a header.
	stuck := func(c *checkout) (*busyServer, gate) {
		g := c.gate("gate.h")
		c.write("v.h", "#include \"../gate.h\"\n#define V 1\n")
		b := c.serve(s)
		g.hold()
		b.await(model.Compiling, node)
		return b, g
	}

	story("edited kernel stays here", func(t *testing.T, c *checkout) {
		b := c.serve(s, "--ntasks=1")
		if k, notices := b.await(model.Fresh, node); k.Outcome != model.Compiled || len(k.Functions) != 1 || notices != "[]" {
			t.Fatalf("got %+v and %s", k, notices)
		}
		c.write("k.hip", strings.Replace(kernel, "= V", "= V + 1", 1))
		b.await(model.Queued, "")
		must(t, b.slot.hold().Close())
		b.await(model.Fresh, "")
	})
	story("save cancels", func(t *testing.T, c *checkout) {
		b, g := stuck(c)
		c.write("v.h", "#define V 2\n")
		if _, notices := b.await(model.Fresh, node); notices != "[]" {
			t.Error(notices)
		}
		c.agreeWithCompiler(c.engine.NewChecker().Check(b.Workspace().Request(b.Workspace().Kernel("k.hip"))))
		eventually(t, "the compiler's end", func() bool { return !g.hasReader() })
	})
	story("stop cancels", func(t *testing.T, c *checkout) {
		b, g := stuck(c)
		b.Close()
		eventually(t, "the compiler's end", func() bool { return !g.hasReader() })
	})
	story("killed", func(t *testing.T, c *checkout) {
		b, g := stuck(c)
		must(t, s.command("scancel", "--name="+t.Name()).Run())
		b.await(model.Queued, "")
		must(t, os.Remove(g.path))
		c.write("../gate.h", "")
		b.fallsBack("the job on " + node + " was lost")
	})
	story("pending", func(t *testing.T, c *checkout) {
		b := c.serve(s, "--partition=closed")
		b.await(model.Compiling, "waiting for a node")
		eventually(t, "a pending job", func() bool { return s.jobs(t.Name()) == "PENDING" })
		b.fallsBack("its job was still pending")
	})
	story("refused", func(_ *testing.T, c *checkout) {
		b := c.serve(s, "--partition=none")
		b.awaitNotice()
		b.fallsBack("srun started no job (srun: error: invalid partition")
	})
	story("two tasks", func(_ *testing.T, c *checkout) {
		b := c.serve(s, "--ntasks=2")
		b.awaitNotice()
		b.fallsBack("srun starts more than one task")
	})
	story("inside an allocation", func(t *testing.T, c *checkout) {
		must(t, s.command("salloc", "--no-shell", "--ntasks=2", "--job-name="+t.Name()).Run())
		id := s.ask("squeue", "-h", "-n", t.Name(), "-o", "%i")
		c.env = append(c.env, "SLURM_JOB_ID="+id, "SLURM_NTASKS=2")
		c.serve(s, "--nodes=1", "--ntasks=1", "--exact").await(model.Fresh, node)
		if jobs := s.ask("squeue", "-h", "-t", "all", "-n", t.Name(), "-o", "%i %T"); jobs != id+" RUNNING" {
			t.Errorf("the jobs are %q, want only the allocation", jobs)
		}
		must(t, s.command("scancel", id).Run())
	})
}

func (b *busyServer) awaitNotice() {
	eventually(b.t, "a notice", func() bool {
		snapshot, _ := b.Snapshot()
		return len(snapshot.Notices) > 0
	})
}

func TestBrokenClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	const kernels = 6
	c := newCheckout(t)
	for i := range kernels - 1 {
		c.write(fmt.Sprintf("k%d.hip", i), kernel)
	}
	b := c.serveThrough("sh", "-c", "printf x >>../jobs")
	eventually(t, "all to wait for the local slot", func() bool {
		snapshot, _ := b.Snapshot()
		return model.Count(snapshot.Kernels)[model.Queued] == kernels && len(snapshot.Notices) == 1
	})
	if jobs, _ := os.ReadFile(c.root + "/../jobs"); len(jobs) != 3 {
		t.Errorf("it was sent %d jobs, want 3", len(jobs))
	}
}
