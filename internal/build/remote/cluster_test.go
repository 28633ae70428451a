package remote_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/remote"
	"github.com/kdev-tools/kdev/internal/model"
)

// cluster runs its nodes through a shell script, in which "$@" is the node. That can inject what one Slurm node cannot.
func (c *checkout) cluster(script string) remote.Cluster {
	self, err := os.Executable()
	must(c.t, err)
	return remote.Cluster{Exec: []string{"sh", "-c", script, "sh"}, Kdev: self, Dir: c.root, Env: c.env, Store: c.store, Engine: c.engine}
}

const plainly = `exec "$@"`

func (c *checkout) send(ctx context.Context, cluster remote.Cluster, req engine.Request) (*engine.Result, error) {
	return cluster.Build(ctx, req, []string{c.root + "/v.h"}, func(string) {})
}

func (c *checkout) buildOnNode(req engine.Request) *engine.Result {
	c.t.Helper()
	result, err := c.send(c.t.Context(), c.cluster(`echo "Welcome to the cluster"; printf "no line break"; `+plainly), req)
	must(c.t, err)
	return result
}

func TestNodeGivesWhatACompileHereWould(t *testing.T) {
	t.Parallel()
	c, node := newCheckout(t), "node "+hostname(t)
	c.write("v.h", "#warning caf\xe9\n#define V 1\n")
	var live strings.Builder
	req := c.request()
	req.Live = &live
	result := c.buildOnNode(req)
	c.expect(result, engine.Good, model.Compiled, node)
	c.agreeWithCompiler(result)
	contains(t, string(result.Log()), "v.h:1:2: warning")
	contains(t, live.String(), "v.h:1:2: warning")
	c.expect(c.engine.NewChecker().Check(req), engine.Good, model.Hit, "")

	req.Force = true
	c.expect(c.buildOnNode(req), engine.Good, model.Compiled, node)

	c.write("v.h", "#define V missing\n")
	result = c.buildOnNode(c.request())
	c.expect(result, engine.Failed, model.Compiled, node)
	contains(t, string(result.Log()), "undeclared identifier 'missing'")
}

func TestNodeDoesNotCompileTokensThatHomeHasCompiled(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	before, err := c.engine.Build(t.Context(), c.request())
	must(t, err)
	c.write("v.h", "#define V 1\n#define UNUSED\n")
	after := c.buildOnNode(c.request())
	if c.expect(after, engine.Good, model.Cutoff, "node "+hostname(t)); after.Artifact != before.Artifact || after.Reason != "v.h changed" {
		t.Errorf("got %v (%s), want %v", after.Artifact, after.Reason, before.Artifact)
	}
}

func TestNodesUseAndFillTheSharedCache(t *testing.T) {
	t.Parallel()
	s, a, b := newServer(t), newCheckout(t), newCheckout(t)
	req, shared := a.request(), a.connect(s, forever)
	req.Shared = shared
	a.buildOnNode(req)
	shared.Flush(t.Context())
	b.write("v.h", "#define V 1\n#define UNUSED\n")
	req = b.request()
	req.Shared = b.connect(s, forever)
	b.expect(b.buildOnNode(req), engine.Good, model.Hit, "shared cache")
}

func TestFaultOfANodeLeavesNoResult(t *testing.T) {
	t.Parallel()
	// meanwhile changes the disk for as long as the node runs. The node's last word waits until it is undone.
	meanwhile := func(change, undo string) string {
		return change + `; "$@" | while read -r line; do if [ ${#line} -gt 5000 ]; then ` + undo + `; fi; echo "$line"; done`
	}
	for name, test := range map[string]struct{ header, script, want string }{
		"old header":     {script: "echo '#define V 0' >v.h; " + plainly, want: "sees another version of v.h"},
		"no header":      {script: "rm v.h; " + plainly, want: "cannot read v.h"},
		"other compiler": {script: "echo '# 2' >>../bin/clang++; " + plainly, want: "sees another version of {home}/bin/clang++"},
		"other system header": {
			header: "#include <system.h>\n", want: "does not see {home}/system/system.h as this machine does",
			script: meanwhile("echo '#define V 0' >../system/system.h", "echo '#define V 1' >../system/system.h"),
		},
		"no system header": {header: "#include <system.h>\n", script: "rm ../system/system.h; " + plainly, want: "preprocessing failed"},
		"unforeseen input": {header: "#include \"new.h\"\n", script: "echo '#define V 0' >new.h; " + plainly, want: "cannot be sure that it read the latest new.h"},
		"crash":            {header: "#define V 1\n#pragma clang __debug parser_crash\n", script: plainly, want: "may not be the source's fault"},
		"open work folder": {script: `mkdir -m 777 "$TMPDIR/kdev-$(id -u)-$(uname -n)"; ` + plainly, want: "is not private"},
		"no input":         {script: plainly + " </dev/null", want: "exec must pass standard input on"},
		"garbled":          {script: "echo kdev-node-1 AAAA", want: "the job sent damaged data"},
		"refused":          {script: "echo queued >&2; echo 'error: no such account' >&2; echo bye >&2; exit 1", want: "sh started no job (error: no such account)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCheckout(t)
			home := strings.TrimSuffix(c.root, "/my tree")
			c.write("../system/system.h", "#define V 1\n")
			c.write("../bin/clang++", "#!/bin/sh\nexec clang++-19 \"$@\"\n")
			c.args = append([]string{home + "/bin/clang++", "-isystem", home + "/system"}, clang[1:]...)
			if test.header != "" {
				c.write("v.h", test.header)
			}
			_, err := c.send(t.Context(), c.cluster(test.script), c.request())
			contains(t, fmt.Sprint(err), strings.ReplaceAll(test.want, "{home}", home))
			c.expect(c.engine.NewChecker().Check(c.request()), engine.Missing, "", "")
		})
	}
}

func TestSilentNodeIsGivenUp(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	cluster := c.cluster(`"$@" </dev/null 2>/dev/null; cat >/dev/null`)
	cluster.Silence = time.Millisecond
	_, err := c.send(t.Context(), cluster, c.request())
	contains(t, fmt.Sprint(err), "fell silent")
}

func TestJobGetsNoCredentials(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.env = append(c.env, "KDEV_REMOTE_TOKEN=hunter2")
	_, _ = c.send(t.Context(), c.cluster("{ env; head -n 1 | cut -d ' ' -f 2 | base64 -d; } >../seen"), c.request())
	seen, err := os.ReadFile(c.root + "/../seen")
	must(t, err)
	if contains(t, string(seen), "k.hip"); strings.Contains(string(seen), "hunter2") {
		t.Errorf("the job got the token: %q", seen)
	}
}

// gate is a header that holds each compiler that reads it.
type gate struct {
	t    testing.TB
	path string
}

func (c *checkout) gate(name string) gate {
	g := gate{c.t, c.root + "/../" + name}
	must(c.t, syscall.Mkfifo(g.path, 0o600))
	return g
}

func (g gate) hasReader() bool {
	f, err := os.OpenFile(g.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		_ = f.Close()
	}
	return err == nil
}

// hold returns once a process waits at the gate. Closing the result lets it through.
func (g gate) hold() io.Closer {
	g.t.Helper()
	var f *os.File
	eventually(g.t, "a reader of "+g.path, func() bool {
		f, _ = os.OpenFile(g.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return f != nil
	})
	g.t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestNodeStopsWhenItsInputCloses(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	compiler, input := c.gate("gate.h"), c.gate("input")
	c.write("v.h", "#include \"../gate.h\"\n")
	ended := make(chan error)
	go func() {
		_, err := c.send(t.Context(), c.cluster(`{ head -n 1; cat ../input; } | "$@"`), c.request())
		ended <- err
	}()
	compiler.hold()
	must(t, input.hold().Close())
	contains(t, fmt.Sprint(<-ended), "was lost")
	eventually(t, "the compiler's end", func() bool { return !compiler.hasReader() })
}

func TestNodeNeverChoosesTheTarget(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	for command, want := range map[string]bool{
		"nvcc -x cu -cubin -arch=sm_90": true, "nvcc -x cu -cubin -arch=native": false,
		"hipcc --genco --offload-arch=gfx90a": true, "hipcc --genco": false,
	} {
		c.args, c.env = strings.Fields(command), environment("HIP_PLATFORM=amd")
		if got := remote.MayLeave(c.request().Job); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
