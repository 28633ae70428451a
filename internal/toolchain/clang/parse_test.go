package clang

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

func parseLine(line string, env ...string) (*toolchain.Job, error) {
	cmd := toolchain.Command{Dir: "/p", Args: strings.Fields(line), Env: append([]string{"HIP_PLATFORM=amd"}, env...)}
	if cmd.Args[0] == "hipcc" {
		return hipcc.Parse(cmd)
	}
	return Family{}.Parse(cmd)
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"hipcc --genco --offload-arch=gfx90a,gfx906 a.hip -o a.co":    "hip /p/a.hip /p/a.co [gfx906 gfx90a]",
		"hipcc -c src/a.cpp --amdgpu-target=gfx908 -MD":               "hip /p/src/a.cpp /p/a.o [gfx908] /p/a.d",
		"hipcc -c a.cu -oa.o -MMD -MF d/a.d -fgpu-rdc":                "hip /p/a.cu /p/a.o [] /p/d/a.d relocatable native",
		"hipcc a.hip b.o --offload-arch=gfx90a -o app -lm":            "hip /p/a.hip /p/a.o [gfx90a] bypass",
		"hipcc -c a.hip --offload-arch=gfx90a -save-temps":            "hip /p/a.hip /p/a.o [gfx90a] bypass",
		"clang++ -x hip -c a.cpp --offload-arch=native":               "hip /p/a.cpp /p/a.o [native] native",
		"clang++ -c a.cu --cuda-gpu-arch=sm_80 -include-pch h.pch":    "cuda /p/a.cu /p/a.o [sm_80] uncacheable",
		"clang -c a.cl -target spir64 -emit-llvm -o a.bc":             "opencl /p/a.cl /p/a.bc [] check",
		"clang -c a.cl --target=amdgcn-amd-amdhsa -mcpu=gfx90a -o co": "opencl /p/a.cl /p/co [gfx90a]",
	} {
		job, err := parseLine(line)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		got := strings.Fields(fmt.Sprintln(job.Language, job.Source, job.Output, job.Targets, job.Depfile))
		marks := []bool{job.Relocatable, job.Native, job.Bypass != "", job.Uncacheable != "", job.CheckOnly()}
		for i, word := range []string{"relocatable", "native", "bypass", "uncacheable", "check"} {
			if marks[i] {
				got = append(got, word)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestCommandsThatCompileNoKernel(t *testing.T) {
	for _, line := range []string{"hipcc --version", "hipcc a.o -o app", "hipcc -E a.hip", "hipcc -c a.c", "hipcc -x c++ -c a.cpp", "clang++ -c a.cpp"} {
		if _, err := parseLine(line); !errors.Is(err, toolchain.ErrNotKernel) {
			t.Errorf("%s: %v", line, err)
		}
	}
	if _, err := parseLine("hipcc -c a.cpp", "HIP_COMPILE_CXX_AS_HIP=0"); !errors.Is(err, toolchain.ErrNotKernel) {
		t.Errorf("C++ that is not HIP: %v", err)
	}
}

func TestEveryJobKeysThePlatform(t *testing.T) {
	for programs, want := range map[string]platform{"": amd, "bin/nvcc": nvidia, "bin/nvcc bin/clang++": amd, "bin/nvcc llvm/bin/clang++": amd, "cuda/bin/nvcc": nvidia} {
		tree := toolchaintest.New(t, nil)
		for name := range strings.FieldsSeq(programs + " bin/hipcc") {
			tree.Write(toolchaintest.Files{name: ""})
		}
		tree.Env = []string{"PATH=" + tree.Root + "/bin", "CUDA_PATH=" + tree.Root + "/cuda"}
		if job := jobOf(tree, "hipcc -c a.cpp"); !slices.Contains(job.Env, "HIP_PLATFORM="+string(want)) {
			t.Errorf("with %q the job keys %v, want %s", programs, job.Env, want)
		}
	}
}

func TestDefaultCommands(t *testing.T) {
	tree := toolchaintest.New(t, toolchaintest.Files{"clang-15": "", "clang-19": "", "clang++": "", "hipcc": ""})
	for want, c := range map[string]struct {
		family toolchain.Family
		spec   toolchain.Spec
	}{
		"hipcc --genco --offload-arch=gfx90a a.hip":                        {hipcc, toolchain.Spec{Source: "a.hip", Arch: "gfx90a"}},
		"hipcc -x hip -c --offload-arch=gfx906 a.h":                        {hipcc, toolchain.Spec{Source: "a.h", Arch: "gfx90a", Flags: []string{"-c", "--offload-arch=gfx906"}}},
		"hipcc -cubin -arch=sm_90 -x cu a.hip":                             {hipcc, toolchain.Spec{Source: "a.hip", Arch: "sm_90"}},
		"clang-19 -x cl -c --target=spir64 -emit-llvm a":                   {Family{}, toolchain.Spec{Source: "a", Language: lang.OpenCL}},
		"clang-19 -x cl -c -target spirv64 a":                              {Family{}, toolchain.Spec{Source: "a", Language: lang.OpenCL, Flags: []string{"-target", "spirv64"}}},
		"clang++ -x cuda --cuda-device-only -c -O3 --offload-arch=sm_80 a": {Family{}, toolchain.Spec{Source: "a", Language: lang.CUDA, Arch: "sm_80"}},
	} {
		c.spec.Output = "out"
		if got := strings.Join(c.family.Default("/p", []string{"PATH=" + tree.Root}, c.spec).Args, " "); got != want+" -o out" {
			t.Errorf(" got %s\nwant %s -o out", got, want)
		}
	}
}
