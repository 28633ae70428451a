package remote_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// TestMain lets the test binary stand in for kdev on a node.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != remote.NodeCommand {
		os.Exit(m.Run())
	}
	if err := remote.NodeMain(context.Background(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

const (
	// forever only ends a test that would otherwise hang.
	forever = 2 * time.Minute
	// poll is for what other programs announce in no way.
	poll = 50 * time.Millisecond
)

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for tick, deadline := time.Tick(poll), time.Now().Add(forever); !holds(); <-tick {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("got %q, want it to hold %q", text, part)
	}
}

func hostname(t testing.TB) string {
	t.Helper()
	host, err := os.Hostname()
	must(t, err)
	return host
}

// environment holds nothing that could lead a test to the user's own cluster or cache.
func environment(more ...string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, more...)
}

// clang is the quickest real compile of a kernel.
var clang = strings.Fields("clang++-19 -x hip --cuda-device-only --offload-arch=gfx90a -c -emit-llvm -O1 -nogpuinc -nogpulib")

const kernel = "#include \"v.h\"\nextern \"C\" __attribute__((global)) void k(int *o) { *o = V; }\n"

// checkout is a project with one kernel, k.hip, and a cache of its own. Its nodes work in ../tmp.
type checkout struct {
	t      testing.TB
	root   string
	args   []string
	env    []string
	store  *cache.Store
	engine *engine.Engine
}

func newCheckout(t testing.TB) *checkout {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &checkout{t: t, root: home + "/my tree", args: clang, env: environment("TMPDIR="+home+"/tmp", "KDEV_TRUST=1")}
	must(t, os.Mkdir(home+"/tmp", 0o700))
	c.store, err = cache.Open(home + "/cache")
	must(t, err)
	c.engine = engine.New(c.store)
	c.write("k.hip", kernel)
	c.write("v.h", "#define V 1\n")
	return c
}

// write replaces a file, as an editor does.
func (c *checkout) write(name, text string) {
	c.t.Helper()
	path, temp := filepath.Join(c.root, name), filepath.Join(c.root, "../saving")
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(c.t, os.WriteFile(temp, []byte(text), 0o700))
	must(c.t, os.Rename(temp, path))
}

func (c *checkout) command() toolchain.Command {
	return toolchain.Command{Dir: c.root, Args: slices.Concat(c.args, []string{"k.hip", "-o", "../k.out"}), Env: c.env}
}

func (c *checkout) request() engine.Request {
	c.t.Helper()
	job, err := families.Parse(c.command())
	must(c.t, err)
	return engine.Request{Job: job, Paths: record.PathMap{Root: c.root}, Timeout: forever}
}

func (c *checkout) expect(result *engine.Result, status engine.Status, outcome model.Outcome, where string) {
	c.t.Helper()
	if result.Status != status || result.Outcome != outcome || result.Where != where {
		c.t.Fatalf("got status %d, %q from %q (%s), want status %d, %q from %q\n%s",
			result.Status, result.Outcome, result.Where, result.Reason, status, outcome, where, result.Log())
	}
}

// judge fails the test unless the plain compiler gives the same machine code.
func (c *checkout) agreeWithCompiler(result *engine.Result) {
	c.t.Helper()
	args := c.command().Args
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.root
	must(c.t, cmd.Run())
	want, err := gpubin.ReadFile(c.root + "/../k.out")
	must(c.t, err)
	got, err := gpubin.ReadFile(c.store.Path(result.Artifact))
	must(c.t, err)
	if got.Hash != want.Hash {
		c.t.Fatal("a clean compile gives other machine code")
	}
}
