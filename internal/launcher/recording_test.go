package launcher

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// replay builds the recorded kernels as a server does, and returns their names.
func (tr *tree) replay() (names []string) {
	tr.Helper()
	w, err := workspace.Open(workspace.Options{Root: tr.root, Store: tr.store, Arch: []string{"gfx90a"}})
	tr.must(err)
	for _, k := range w.Project.Kernels {
		req := w.Request(k)
		req.Priority = proc.Background
		report, err := w.Builder().Build(context.Background(), k, req, nil)
		if tr.must(err); report.Result.Status != engine.Good {
			tr.Fatalf("%s: %+v\n%s", k.Name, report.Kernel, report.Result.Log())
		}
		names = append(names, k.Name)
	}
	return names
}

func TestARecordHoldsNoSecretAndAHitLeavesItAlone(t *testing.T) {
	tr := newTree(t, nil)
	tr.env = append(tr.env, "TOKEN=secret", "CPATH=/include")
	tr.want("compiled", tr.command(deviceHIP+" k.hip -o k.o"))
	if got := tr.recorded(); len(got) != 1 || !slices.Equal(got[0].Env, []string{"CPATH=/include", tr.env[0]}) {
		t.Fatalf("recorded %q", got)
	}
	before := tr.stamps()
	tr.want("hit", tr.command(deviceHIP+" k.hip -o k.o"))
	tr.env[0] += ":/elsewhere"
	tr.want("hit", tr.command(deviceHIP+" k.hip -o made-up.o"))
	if after := tr.stamps(); after != before {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
}

func TestEachBackgroundCompileIsConsumedOnceAndEachMissExplained(t *testing.T) {
	tr := newTree(t, nil)
	cmd := tr.command(deviceHIP + " -DN=4 k.hip -o k.o")
	tr.want("compiled", cmd)
	tr.write(files{"c.h": "#define V N\n"})
	tr.replay()
	tr.want("hit", cmd)
	tr.want("hit", cmd)
	tr.write(files{"c.h": "#define V -N\n"})
	tr.want("compiled", cmd)
	tr.want("compiled", tr.command(deviceHIP+" -DN=8 k.hip -o k.o"))
	counters := tr.store.Counters()
	if counters[engine.Consumed] != 1 || counters[engine.Hits] != 2 || counters[engine.MissCounter(engine.InputEdited)] != 1 || len(tr.recorded()) != 1 {
		t.Errorf("counted %v, and recorded %q", counters, tr.recorded())
	}
	var got []string
	for _, miss := range RecentMisses(tr.stateDir()) {
		got = append(got, miss.Source+": "+miss.Reason)
	}
	if want := []string{"k.hip: flag -DN=4 became -DN=8", "k.hip: c.h changed", "k.hip: not built before"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheMissLogIsBoundedAndSparesANewerOne(t *testing.T) {
	tr := newTree(t, nil)
	for i := range maxMisses + 1 {
		logMiss(tr.stateDir(), Miss{Source: fmt.Sprint(i)})
	}
	if got := RecentMisses(tr.stateDir()); len(got) != maxMisses || got[0].Source != fmt.Sprint(maxMisses) {
		t.Errorf("got %v", got)
	}
	const newer = `{"format": 2, "misses": [{}]}`
	tr.write(files{missFile(tr.stateDir()).Path: newer})
	if logMiss(tr.stateDir(), Miss{}); tr.read(missFile(tr.stateDir()).Path) != newer || RecentMisses(tr.stateDir()) != nil {
		t.Error("a newer log was read or replaced")
	}
}

func TestALineThatAlsoLinksRecordsEachKernel(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "b.cu": "", "host.cpp": ""})
	tr.must(os.Remove(tr.path("k.hip")))
	if end, err := Launch(tr.command("nvcc -DN=1 a.cu host.cpp b.cu -lm -o app"), nil, nil); err != nil || end.Unchanged == nil {
		t.Fatalf("got %+v, %v", end, err)
	}
	w, err := workspace.Open(workspace.Options{Root: tr.root, Store: tr.store})
	tr.must(err)
	var got []string
	for _, k := range w.Project.Kernels {
		got = append(got, fmt.Sprint(k.Origin, k.Job.Args))
	}
	if want := []string{"recorded[-DN=1 a.cu -c]", "recorded[-DN=1 b.cu -c]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// render compiles a source and a header in a new temporary folder, as a JIT does, and returns the output.
func (tr *tree) render(how, compiler, name, body string, inFolder bool) string {
	tr.Helper()
	dir, err := os.MkdirTemp("", "jit")
	tr.must(err)
	defer func() { tr.must(os.RemoveAll(dir)) }()
	stamp := "// " + filepath.Base(dir) + "\n"
	tr.write(files{dir + "/" + name: stamp + "#include \"shape.h\"\n" + body, dir + "/shape.h": stamp})
	cmd := tr.command(compiler)
	if cmd.Args = append(cmd.Args, "-I"+tr.root, dir+"/"+name, "-o", dir+"/out"); inFolder {
		cmd = toolchain.Command{Dir: dir, Env: cmd.Env, Args: append(cmd.Args[:len(cmd.Args)-3], name, "-o", "out")}
	}
	tr.want(how, cmd)
	return tr.read(dir + "/out")
}

func TestAJITHitsInEachNewFolder(t *testing.T) {
	for name, jit := range map[string]struct {
		compiler, name, body string
		inFolder             bool
	}{
		"nvcc":                 {"nvcc -cubin", "k.cu", cudaKernel, false},
		"clang":                {deviceHIP, "k.hip", hipKernel, false},
		"clang, in the folder": {deviceHIP, "k.hip", hipKernel, true},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTree(t, nil)
			tr.must(os.Remove(tr.path("k.hip")))
			first := tr.render("compiled", jit.compiler, jit.name, jit.body, jit.inFolder)
			before := tr.stamps()
			if tr.render("cutoff", jit.compiler, jit.name, jit.body, jit.inFolder) != first || tr.stamps() != before {
				t.Error("a second rendering gave another output, or was recorded again")
			}
			tr.write(files{"c.h": "#define V 2\n"})
			if names := tr.replay(); len(names) != 1 || !strings.HasPrefix(names[0], "jit/") || filepath.Base(names[0]) != jit.name {
				t.Errorf("the kernels are %q", names)
			}
			if tr.render("cutoff", jit.compiler, jit.name, jit.body, jit.inFolder) == first || tr.store.Counters()[engine.Consumed] != 1 {
				t.Errorf("the output is stale, or not the server's: %v", tr.store.Counters())
			}
		})
	}
}

func TestRenderingsThatDifferAreKernelsOfTheirOwn(t *testing.T) {
	tr := newTree(t, nil)
	outputs := []string{
		tr.render("compiled", deviceHIP+" -DN=1", "k.hip", strings.Replace(hipKernel, "= V", "= N", 1), true),
		tr.render("compiled", deviceHIP+" -DN=2", "k.hip", strings.Replace(hipKernel, "= V", "= N", 1), true),
		tr.render("compiled", deviceHIP+" -DN=2", "k.hip", strings.Replace(hipKernel, "= V", "= -N", 1), true),
	}
	if len(slices.Compact(outputs)) != 3 || len(tr.recorded()) != 3 {
		t.Errorf("recorded %q", tr.recorded())
	}
}

func TestARenderingWhoseHeaderIsGoneIsForgotten(t *testing.T) {
	tr := newTree(t, files{"old.h": ""})
	tr.render("compiled", deviceHIP, "k.hip", "#include \"old.h\"\n", false)
	tr.render("compiled", deviceHIP, "k.hip", hipKernel, false)
	tr.must(os.Remove(tr.path("old.h")))
	tr.write(files{"c.h": "#define V 2\n"})
	tr.render("compiled", deviceHIP, "k.hip", "struct other;\n", false)
	if got := tr.recorded(); len(got) != 2 || slices.ContainsFunc(got, func(c recorded.Command) bool { return strings.Contains(tr.read(c.Source), "old.h") }) {
		t.Errorf("recorded %q", got)
	}
}
