package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
)

func TestAnEntryExpands(t *testing.T) {
	tr := newTree(t, files{"k/gemm.cu": "", "k/common.cu": "", "other.cu": "", "kdev.toml": `
arch = ["sm_90", "sm_80"]
[[kernel]]
src = ["k/*.cu", "!k/common.cu"]
flags = ["-Iinclude", "-DT={T}", "-DN={N}", "-DV={{x}}"]
matrix = { T = ["half", "float"], N = [0x10] }
deps = ["{dir}/*.bin"]
publish = "out/{stem}.{T}.{arch}.cubin"
loads = ["~/jit/*/{file}.*"]
covers = ["{src}"]`})
	tr.Env = append(tr.Env, "HOME=/home/[me]")
	tr.load().wantKernels("k/gemm.cu[sm_80,T=float,N=16]", "k/gemm.cu[sm_80,T=half,N=16]",
		"k/gemm.cu[sm_90,T=float,N=16]", "k/gemm.cu[sm_90,T=half,N=16]", "other.cu[sm_80]", "other.cu[sm_90]")
	k := tr.kernel("k/gemm.cu[sm_90,T=half,N=16]")
	tr.same("command", k.Job.Command.Args[1:], "-cubin", "-arch=sm_90", "-Iinclude", "-DT=half", "-DN=16", "-DV={x}",
		"k/gemm.cu", "-o", filepath.Join(os.TempDir(), "gemm.cubin"))
	tr.same("paths", slices.Concat(k.Deps, k.Loads, k.Covers, []string{k.Publish}),
		tr.path("k/*.bin"), `/home/\[me\]/jit/*/gemm.cu.*`, tr.path("k/gemm.cu"), tr.path("out/gemm.half.sm_90.cubin"))
}

func TestTargets(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "b.hip": ""})
	calls := 0
	tr.Devices = func() []model.Device { calls++; return []model.Device{{Vendor: model.NVIDIA, Arch: "sm_90a"}} }
	want := func(text string, wantCalls int) {
		t.Helper()
		calls = 0
		if got := fmt.Sprint(tr.load().Targets); got != text || calls != wantCalls {
			t.Errorf("got %s after %d detections, want %s after %d", got, calls, text, wantCalls)
		}
	}
	want("[{sm_90a GPU} {gfx90a default}]", 1)
	tr.write(files{"kdev.toml": `arch = ["sm_80", "gfx908"]`})
	want("[{sm_80 config} {gfx908 config}]", 0)
	tr.Arch = []string{"sm_90"}
	want("[{sm_90 flag} {gfx908 config}]", 0)
	tr.Arch = []string{"hopper"}
	if tr.tryLoad() == nil {
		t.Error("a target of no vendor was dropped in silence")
	}
}

func TestOwnCommandsAndTargetsAreKept(t *testing.T) {
	tr := newTree(t, files{"a.cu": "", "b.cu": "", "c.cu": "", "d.src": "", "e.cpp": "", "f.cu": "", "kdev.toml": `
arch = ["sm_80", "sm_90", "gfx908"]
kernel = [
  { src = "a.cu", flags = ["-arch=sm_75"] },
  { src = "a.cu", flags = ["-arch=sm_75", "-DFAST"] },
  { src = "b.cu", cmd = ["ccache", "nvcc", "-ptx", "-arch=sm_86", "{src}", "-o", "{out}"] },
  { src = "c.cu", cmd = ["hipcc", "--genco", "--offload-arch={arch}", "{src}", "-o", "{out}"] },
  { src = "d.src", cmd = ["sh", "-c", "cp {src} {out} ${HOME}"] },
  { src = "e.cpp", compiler = "hipcc" },
  { src = "f.cu", flags = ["--options-file", "opts.rsp"] },
]`}).load()
	var got []string
	for _, k := range tr.Kernels[:6] {
		got = append(got, fmt.Sprint(k.Name, " ", k.Arch, " ", filepath.Base(k.Job.Output), " ", k.Job.Uncacheable != ""))
	}
	tr.same("kernels", got, "a.cu[sm_75,-DFAST] sm_75 a.cubin false", "a.cu[sm_75] sm_75 a.cubin false",
		"b.cu sm_86 b.ptx false", "c.cu gfx908 c.hsaco false", "d.src  d.out true", "e.cpp gfx908 e.hsaco false")
	if !strings.Contains(tr.kernel("f.cu[sm_80]").Blocked, "opts.rsp") {
		t.Error("a missing option file is not named")
	}
	if !tr.save("opts.rsp", "-O2") || tr.kernel("f.cu[sm_80]").Blocked != "" {
		t.Error("the option file's arrival went unnoticed")
	}
}

func TestGlobsReachWhatTheyName(t *testing.T) {
	tr := newTree(t, files{
		".gitignore": "gen/\nbuild/\n", "gen/g.cu": "", "build/b.cu": "", "src/deep/a.cu": "#include <x.h>", "inc/x.h": "",
		"kdev.toml": "[[kernel]]\nsrc = ['**/*.cu', 'gen/*.cu', 'typo.cu']",
	}).load()
	tr.wantKernels("gen/g.cu", "src/deep/a.cu")
	tr.wantIncludes("src/deep/a.cu", "-Iinc")
	tr.wantNotice(`kdev.toml:2: src "typo.cu" matches no file`)
	if !slices.Contains(tr.Folders(), tr.path("gen")) || !tr.save("gen/h.cu", "") {
		t.Error("a new generated source goes unnoticed")
	}
}

func TestFaultsThatNeedTheSources(t *testing.T) {
	for entry, want := range map[string]string{
		"src = '*/k.cu'\npublish = '{stem}.cubin'": "tell a/k.cu from b/k.cu",
		"src = 'a/k.cu'\npublish = 'b/k.cu'":       "overwrite the source b/k.cu",
		"src = 'a/k.cu'\npublish = 'out/'":         "add a file name",
		"src = 'a/k.cu'\ncompiler = 'nvc'":         "use nvcc",
		"src = 'a/k.cu'\ncompiler = '/opt/nvcc'":   "with cmd",
		"flags = []\nsrc = 'a/*'":                  "a/k.h does not tell its language",
	} {
		tr := newTree(t, files{"a/k.cu": "", "a/k.h": "", "b/k.cu": "", "kdev.toml": "[[kernel]]\n" + entry})
		fault, ok := errors.AsType[*config.Error](tr.tryLoad())
		if !ok || fault.Line != 3 || !strings.Contains(fault.Message, want) {
			t.Errorf("%s: got %v, want line 3 and %q", entry, fault, want)
		}
	}
}

func BenchmarkLoadThousandEntries(b *testing.B) {
	content := files{}
	var toml strings.Builder
	for i := range 1000 {
		name := fmt.Sprintf("d%d/k%d.cu", i%20, i)
		content[name] = kernelText
		fmt.Fprintf(&toml, "[[kernel]]\nsrc = [%q]\nflags = ['-O3', '-Iinclude']\n", name)
	}
	content["kdev.toml"] = toml.String()
	tr := newTree(b, content)
	for b.Loop() {
		tr.Graph = depgraph.New()
		tr.load()
	}
}
