package launcher

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// route returns the environment that kdev run makes of env.
func (tr *tree) route(preload bool, env ...string) toolchain.Command {
	tr.Helper()
	route, err := OpenRoute(toolchain.Command{Dir: tr.root, Env: slices.Concat(tr.env, env)}, preload)
	tr.must(err)
	tr.must(route.Blind)
	route.Close(false)
	return toolchain.Command{Dir: tr.root, Env: setenv(route.Env, callsVariable, "")}
}

func TestARouteLeavesThePathAloneWhereTheLibraryReaches(t *testing.T) {
	tr := newTree(t, files{"../a/bin/nvcc": "", "../b/bin/nvcc": "", "main.c": "int main(void) { return 0; }"})
	a, b := filesys.Real(tr.path("../a/bin")), filesys.Real(tr.path("../b/bin"))
	path := a + ":" + b + ":/usr/bin:/bin"
	if got := tr.route(true, "PATH="+path).Getenv("PATH"); got != path {
		t.Errorf("PATH became %s", got)
	}
	tr.must(exec.Command("cc", "-static", tr.path("main.c"), "-o", b+"/nvcc").Run())
	got := filepath.SplitList(tr.route(true, "PATH="+path).Getenv("PATH"))
	if len(got) != 5 || got[0] != a || unshim(got[1]+"/nvcc") != b+"/nvcc" || got[2] != b {
		t.Errorf("with a static compiler in %s, PATH is %q", b, got)
	}
}

func TestShimsNeverChangeWhichCompilerRuns(t *testing.T) {
	tr := newTree(t, files{"../a/bin/nvcc": "", "../b/bin/nvcc": ""})
	a, b := filesys.Real(tr.path("../a")), filesys.Real(tr.path("../b"))
	routed := tr.route(false, "PATH="+a+"/bin:"+b+"/bin")
	if routed.Getenv("CUDA_HOME")+routed.Getenv("CUDACXX")+routed.Getenv("ROCM_HOME") != "" || routed.Getenv(rootVariable) != tr.root {
		t.Errorf("got %q", routed.Env)
	}
	routed.Args = []string{"nvcc"}
	if got, err := resolve(routed); err != nil || got.Args[0] != a+"/bin/nvcc" || got.Getenv("PATH") != a+"/bin:"+b+"/bin" {
		t.Errorf("resolved to %+v, %v", got, err)
	}
}

func TestShimsAreTheSameEachTimeAndWithinARoute(t *testing.T) {
	tr := newTree(t, nil)
	first := tr.route(false)
	for _, again := range []toolchain.Command{tr.route(false), tr.route(false, first.Env...)} {
		if got, want := again.Getenv("PATH"), first.Getenv("PATH"); got != want || !strings.Contains(got, shimsName) {
			t.Errorf("PATH is %q, and was %q", got, want)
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
