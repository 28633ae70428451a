package launcher

import (
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// route returns the environment that kdev run makes of env.
func (tr *tree) route(env ...string) toolchain.Command {
	tr.Helper()
	route, err := OpenRoute(toolchain.Command{Dir: tr.root, Env: slices.Concat(tr.env, env)})
	tr.must(err)
	route.Close(false)
	return toolchain.Command{Dir: tr.root, Env: setenv(route.Env, callsVariable, "")}
}

func TestARouteNeverChangesWhichCompilerRuns(t *testing.T) {
	tr := newTree(t, files{"../a/bin/nvcc": "", "../a/bin/hipcc": "", "../b/bin/nvcc": ""})
	a, b := filesys.Real(tr.path("../a")), filesys.Real(tr.path("../b"))
	for _, c := range []struct{ given, variable, want string }{
		{"", "PYTORCH_NVCC", a + "/bin/nvcc"},
		{"", "MORI_JIT_HIPCC", a + "/bin/hipcc"},
		{"CUDA_HOME=" + b, "DG_JIT_NVCC_COMPILER", b + "/bin/nvcc"},
		{"PYTORCH_NVCC=" + b + "/bin/nvcc", "PYTORCH_NVCC", b + "/bin/nvcc"},
	} {
		shim := tr.route("PATH="+a+"/bin:"+b+"/bin", "ROCM_PATH="+a, c.given).Getenv(c.variable)
		if shim == c.want || unshim(shim) != c.want {
			t.Errorf("with %q, %s is %q, want a shim for %s", c.given, c.variable, shim, c.want)
		}
	}
	routed := tr.route("PATH="+a+"/bin:"+b+"/bin", "PYTORCH_NVCC=ccache nvcc")
	if routed.Getenv("PYTORCH_NVCC") != "ccache nvcc" || routed.Getenv("CUDA_HOME")+routed.Getenv("CUDACXX")+routed.Getenv("ROCM_HOME") != "" || routed.Getenv(rootVariable) != tr.root {
		t.Errorf("got %q", routed.Env)
	}
	routed.Args = []string{"nvcc"}
	if got, err := resolve(routed); err != nil || got.Args[0] != a+"/bin/nvcc" || got.Getenv("PATH") != a+"/bin:"+b+"/bin" {
		t.Errorf("resolved to %+v, %v", got, err)
	}
}

func TestARouteIsTheSameEachTimeAndWithinItself(t *testing.T) {
	tr := newTree(t, nil)
	first := tr.route()
	for _, again := range []toolchain.Command{tr.route(), tr.route(first.Env...)} {
		for _, name := range []string{"PATH", "PYTORCH_NVCC", "DG_JIT_NVCC_COMPILER", "MORI_JIT_HIPCC"} {
			if got, want := again.Getenv(name), first.Getenv(name); got != want || !strings.Contains(got, shimsName) {
				t.Errorf("%s is %q, and was %q", name, got, want)
			}
		}
	}
}

func TestAWrapperThatCallsBackGetsTheNextCompiler(t *testing.T) {
	tr := newTree(t, files{"wrap/nvcc": "", "real/nvcc": ""})
	cmd := toolchain.Command{Dir: tr.root, Env: []string{"PATH=" + tr.path("wrap") + ":" + tr.path("real")}}
	for _, want := range []string{"wrap/nvcc", "real/nvcc"} {
		cmd.Args = []string{"nvcc"}
		var err error
		if cmd, err = resolve(cmd); err != nil || cmd.Args[0] != tr.path(want) {
			t.Fatalf("got %q, %v, want %s", cmd.Args, err, want)
		}
	}
}

func TestALongSummaryIsCutShort(t *testing.T) {
	calls := []Call{{Outcome: model.Hit, Background: true}, {Outcome: model.Cutoff}, {Source: "z.cu", Reason: "it also links"}}
	for _, name := range "abcdefgh" {
		calls = append(calls, Call{Source: string(name) + ".cu", Outcome: model.Compiled, Reason: "c.h changed"})
	}
	lines := strings.Split(Summarize(calls, nil), "\n")
	if lines[0] != "kdev: saw 11 GPU compiles: 2 from the cache (1 built in the background), 8 compiled, 1 ran unchanged" ||
		lines[1] != "  compiled a.cu: c.h changed" || !strings.HasPrefix(lines[1+maxListed], "  and 1 more") {
		t.Errorf("got %q", lines)
	}
}

// A name that the library catches and the launcher does not know would go round between them for ever.
func TestEveryCaughtNameIsAKnownCompiler(t *testing.T) {
	for _, pattern := range families.ProgramPatterns() {
		if name := strings.NewReplacer("*", "x86_64-linux", "#", "19.1").Replace(pattern); !IsCompiler(name) {
			t.Errorf("%s is caught, and is no compiler", name)
		}
	}
}
