package clang

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/nvcc"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

func TestMain(m *testing.M) { toolchaintest.Main(m) }

var hipcc = HIPCC{NVCC: nvcc.Family{}}

// Without the runtime's headers a compile takes a quarter of the time.
const (
	bareHIPCC = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a "
	bareHIP   = "clang++-15 -nogpuinc -nogpulib -O2 --offload-arch=gfx90a "
	bareCUDA  = "clang++-19 -nocudainc -nocudalib -O2 --offload-arch=sm_90 "
	device    = "--cuda-device-only -c k.hip -o out "

	// launch is what a host pass needs from the runtime.
	launch = "struct dim3 { unsigned x, y, z; };\n" +
		`extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);` + "\n"
)

func kernel(top, body string) string {
	return top + "\n__attribute__((global)) void scale(float *x) {\n" + body + "\n}\n"
}

func newTree(t testing.TB, files toolchaintest.Files) *toolchaintest.Tree {
	tree := toolchaintest.New(t, files)
	tree.Env = append(tree.Env, "HIP_PLATFORM=amd")
	return tree
}

func jobOf(tree *toolchaintest.Tree, line string) *toolchain.Job {
	if strings.HasPrefix(line, "hipcc") {
		return tree.Job(hipcc, tree.Command(line))
	}
	return tree.Job(Family{}, tree.Command(line))
}

func TestStepsGiveWhatTheCompilerGives(t *testing.T) {
	warns := kernel(launch+`#include "inc dir/v.h"`, "int unused; *x *= V;")
	for name, c := range map[string]struct{ line, source string }{
		"genco":            {bareHIPCC + "--genco -Wall k.hip -o out -MD", warns},
		"object":           {bareHIPCC + "--offload-arch=gfx906 -Wall -c k.hip -MMD -MP -MT target -MF deps", warns},
		"relocatable":      {bareHIPCC + "--offload-arch=gfx906 -fgpu-rdc -c k.hip -o out", warns},
		"response file":    {bareHIPCC + "--genco @flags k.hip -o out", kernel("", "*x *= FROM_FILE;")},
		"new driver":       {"clang++-19 -nogpuinc -nogpulib --offload-arch=gfx90a --offload-new-driver -fgpu-rdc -std=c++20 -c k.hip -o out -MD", warns},
		"cuda":             {bareCUDA + "-x cuda -Wall " + device + "-MD", warns},
		"opencl":           {"clang-19 -x cl --target=spir64 -emit-llvm -c k.hip -o out -MD", "#warning old\nkernel void f(global int *x) { *x = 1; }"},
		"error":            {bareHIP + "--offload-arch=gfx906 -c k.hip", kernel(launch, "*x = nothing;")},
		"error on host":    {bareHIP + "-c k.hip", kernel(launch+"#ifndef __HIP_DEVICE_COMPILE__\nint y = nothing;\n#endif", "")},
		"missing header":   {bareHIP + device, kernel("#include <nothing.h>", "")},
		"undefined symbol": {bareHIP + device, kernel("__attribute__((device)) float far();", "*x = far();")},
		"unknown flag":     {bareHIP + device + "--nonsense", kernel("", "")},
	} {
		t.Run(name, func(t *testing.T) {
			tree := newTree(t, toolchaintest.Files{"k.hip": c.source, "inc dir/v.h": "\xef\xbb\xbf// caf\xe9\r\n#define V 2\r\n", "flags": "-DFROM_FILE=3\n"})
			job := jobOf(tree, c.line)
			result := tree.Build(job, model.Compiled)
			if tree.Agrees(job, result); result.Status == engine.Failed {
				tree.FirstError(result)
			} else if again := tree.Build(job, model.Hit); again.Unproven != "" || string(again.Depfile) != string(result.Depfile) {
				t.Errorf("the hit is unproven (%s), or has another depfile:\n%s", again.Unproven, again.Depfile)
			}
		})
	}
}

func TestEdits(t *testing.T) {
	uses := func(top string) string { return kernel(top, "*x *= V;") }
	const loop = "#pragma unroll V\nfor (int i = 0; i < x[99]; i++) x[i] *= 3;"
	for name, c := range map[string]struct {
		flags, source string
		before, edit  toolchaintest.Files
		want          model.Outcome
	}{
		"unused macro":   {"", uses(`#include "v.h"`), nil, toolchaintest.Files{"v.h": "#define V 2\n#define W 1"}, model.Cutoff},
		"earlier folder": {"-Inew -I.", uses("#include <v.h>"), nil, toolchaintest.Files{"new/v.h": "#define V 3"}, model.Compiled},
		"forced include": {"-Ilib -include f.h", uses(""), toolchaintest.Files{"lib/f.h": "#define V 2"}, toolchaintest.Files{"f.h": "#define V 3"}, model.Compiled},
		"system header":  {"-isystem . -MMD", uses("#include <v.h>"), nil, toolchaintest.Files{"v.h": "#define V 3"}, model.Compiled},
		"include_next": {
			"-Ia -Ib -I.", uses("#include <v.h>"), toolchaintest.Files{"a/v.h": "#include_next <v.h>"}, toolchaintest.Files{"b/v.h": "#define V 3"}, model.Compiled,
		},
		"macro in a pragma": {"", kernel(`#include "v.h"`, loop), nil, toolchaintest.Files{"v.h": "#define V 4"}, model.Compiled},
		"column": {
			"", uses(`#include "v.h"`), toolchaintest.Files{"v.h": "const int V = __builtin_COLUMN();"}, toolchaintest.Files{"v.h": "const int V =   __builtin_COLUMN();"}, model.Compiled,
		},
		"line tables": {"-g", kernel("", "*x = 1;"), nil, toolchaintest.Files{"k.hip": kernel("\n", "*x = 1;")}, model.Compiled},
		"second target": {
			"--offload-arch=gfx906", uses("#ifdef __gfx906__\n#include \"v.h\"\n#else\n#define V 1\n#endif"), nil, toolchaintest.Files{"v.h": "#define V 3"}, model.Compiled,
		},
		"response file": {"@flags", uses(""), toolchaintest.Files{"flags": "-DV=2"}, toolchaintest.Files{"flags": "-DV=3"}, model.Compiled},
		"config file":   {"--config ./my.cfg", uses(""), toolchaintest.Files{"my.cfg": "-DV=2"}, toolchaintest.Files{"my.cfg": "-DV=3"}, model.Compiled},
	} {
		t.Run(name, func(t *testing.T) {
			tree := newTree(t, toolchaintest.Files{"k.hip": c.source, "v.h": "#define V 2"})
			tree.Write(c.before)
			tree.Build(jobOf(tree, bareHIP+device+c.flags), model.Compiled)
			tree.Write(c.edit)
			job := jobOf(tree, bareHIP+device+c.flags)
			result := tree.Build(job, c.want)
			tree.Agrees(job, result)
			tree.Artifact(result)
		})
	}
}

func TestHostOnlyEditRecompilesAnObject(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{"k.hip": kernel(launch+"#ifndef __HIP_DEVICE_COMPILE__\n#include \"host.h\"\n#endif", ""), "host.h": "int y = 1;"})
	job := jobOf(tree, bareHIP+"-c k.hip")
	before := tree.Build(job, model.Compiled)
	tree.Write(toolchaintest.Files{"host.h": "int y = 2;"})
	if after := tree.Build(job, model.Compiled); after.Artifact == before.Artifact {
		t.Error("the object is the same")
	}
}

func TestClangBehindHIPCCIsReplaced(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{"k.hip": kernel("", "*x *= V;")})
	folder := t.TempDir() // hipcc cannot take a space here.
	tree.Env = append(tree.Env, "HIP_CLANG_PATH="+folder)
	for _, value := range []string{"2", "3"} {
		for _, name := range []string{"/clang++", "/clang++-15"} {
			tree.Check(os.WriteFile(folder+name, []byte("#!/bin/sh\nexec clang++-15 -DV="+value+` "$@"`), 0o755))
		}
		job := jobOf(tree, bareHIPCC+"--genco k.hip -o out")
		tree.Agrees(job, tree.Build(job, model.Compiled))
	}
}

func TestVariantsKeepTheirOwnUnitID(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{"k.hip": "static int unused;"})
	for _, part := range []string{"-DPART=1", "-DPART=2"} {
		tree.Artifact(tree.Build(jobOf(tree, "clang++-19 -nogpuinc -nogpulib --offload-arch=gfx90a --cuda-host-only -c -o out k.hip "+part), model.Compiled))
	}
}

func TestHeaderThatCameAndWent(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{"k.hip": kernel("#include <v.h>", "*x *= V;"), "v.h": "#define V 2"})
	job := jobOf(tree, bareHIP+device+"-Inew -I.")
	compiles := 0
	spyOn(job, func(_ *session, compile func()) {
		if compiles++; compiles == 1 {
			tree.Write(toolchaintest.Files{"new/v.h": "#define V 3"})
			defer func() { tree.Check(os.RemoveAll(tree.Root + "/new")) }()
		}
		compile()
	})
	tree.Agrees(job, tree.Build(job, model.Compiled))
}

func TestHIPOnNVIDIA(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{"k.hip": kernel("", "*x *= 2;")})
	tree.Env = hipcc.Default(tree.Root, tree.Env, toolchain.Spec{Source: "k.hip", Arch: "sm_90"}).Env
	job := jobOf(tree, "hipcc --genco -arch=sm_90 -x cu k.hip -o out")
	result := tree.Build(job, model.Compiled)
	tree.Agrees(job, result)
	if read, _ := result.Record.Paths(); !slices.Contains(read, job.Program) || job.Language != lang.HIP {
		t.Errorf("the language is %s, or the record lacks %s", job.Language, job.Program)
	}
}

// Clang 19 wants two headers that it barely uses: CUDA 13 dropped one, and the other is cuRAND's.
func TestCUDAWithTheToolkitsHeaders(t *testing.T) {
	tree := newTree(t, toolchaintest.Files{
		"k.cu": "__global__ void wave(float *x) { x[threadIdx.x] = sinf(*x); }", "old/texture_fetch_functions.h": "", "old/curand_mtgp32_kernel.h": "",
	})
	spec := toolchain.Spec{Language: lang.CUDA, Source: "k.cu", Output: "out", Arch: "sm_90", Flags: []string{"-isystem", "old"}}
	job := tree.Job(Family{}, Family{}.Default(tree.Root, tree.Env, spec))
	tree.Build(job, model.Compiled)
	if name := tree.Code(tree.Build(job, model.Hit)).Functions[0].Name; name != "wave(float*)" {
		t.Errorf("the function is %s", name)
	}
}
