//go:build !quick

package gpubin

import (
	"slices"
	"strings"
	"testing"
)

func TestAnEditChangesOnlyTheFunctionsThatItReaches(t *testing.T) {
	// Edits that reach different functions share a compile.
	stories := []struct {
		name, changed string
		edits         []string
	}{
		{"a constant table, a printf string and launch bounds", "address bounded hello lookup",
			[]string{"{1, 2, 3, 4}", "{1, 2, 3, 5}", `"hello %p`, `"jello %p`, "__launch_bounds__(256)", "__launch_bounds__(128)"}},
		{"an initialiser behind a pointer, an internal one and a callee", "calls follow unnamed",
			[]string{"counter = 7", "counter = 8", "secret = 5", "secret = 6", "x * 3", "x * 5"}},
		{"new code, data and strings before all the rest", "first",
			[]string{"__device__ int counter", "__device__ int early[99] = {1};\n__device__ int counter",
				"p[0] = 1;", `for (int i = 0; i < *p; i++) early[i] += p[i]; printf("early %p\n", p);`}},
		{"a variable that no function uses", "", []string{"spare = 11", "spare = 12"}},
	}
	for _, command := range []string{nvccFatbin, hipccBundle} {
		for _, story := range stories {
			t.Run(strings.Fields(command)[0]+"/"+story.name, func(t *testing.T) {
				wantChanged(t, compile(t, kernels(t), command), compile(t, kernels(t, story.edits...), command), story.changed)
			})
		}
	}
}

func TestCommentsFoldersAndLineTablesChangeNothing(t *testing.T) {
	moved := "// One more line.\r\n" + strings.ReplaceAll(kernels(t), "\n", " \r\n")
	wantSame(t, compile(t, kernels(t), nvccFatbin), compile(t, moved, nvccFatbin+" -lineinfo"))
	wantSame(t, compile(t, kernels(t), hipccBundle), compile(t, moved, hipccBundle+" -gline-tables-only"))
}

// The encoding of constant operands is not documented, so every target must prove it.
func TestConstantsAreFollowedOnEveryNvidiaTarget(t *testing.T) {
	ptx := string(contents(t, build(t, kernels(t), "nvcc -ptx -arch=compute_75 k.cu -o out")))
	edited := edit(t, ptx, "0, 0, 128, 64}", "0, 0, 160, 64}", "counter = 7", "counter = 8", "{104, 101,", "{106, 101,")
	const script = `for sm in $(nvcc --list-gpu-code); do ptxas -arch=$sm k.cu -o $sm; ar q out $sm; done`
	before, after := compile(t, ptx, script), compile(t, edited, script)
	wantChanged(t, before, after, "address follow hello lookup")
}

func TestAPrintfInALongUnrolledLoopDependsOnNoOtherString(t *testing.T) {
	const source = `#include <cstdio>
		__global__ void first() { printf("one"); }
		__global__ void many(float *x) {
		#pragma unroll
			for (int i = 0; i < 64; i++) { x[i] = x[i] * i + 1; printf("here"); }
		}`
	const command = "nvcc -cubin -arch=sm_90 k.cu -o out"
	wantChanged(t, compile(t, source, command), compile(t, edit(t, source, `"one"`, `"two"`), command), "first")
}

func TestAScalarConstantReachesItsReader(t *testing.T) {
	for command, arch := range map[string]string{nvccFatbin: "sm_120", hipccBundle: "gfx90a"} {
		before, after := compile(t, kernels(t), command), compile(t, kernels(t, "1.5f", "2.5f"), command)
		if function(t, before, "amplify", arch).Hash == function(t, after, "amplify", arch).Hash {
			t.Errorf("%s: amplify is the same", arch)
		}
	}
}

const relocatableSource = `
extern __device__ int missing(int);
extern __device__ int absent;
static __device__ int calls = 1;
__device__ __attribute__((noinline)) int inner(int x) { return x * 3; }
__device__ __attribute__((noinline)) int even(int);
__device__ __attribute__((noinline)) int odd(int x) { return x ? even(x - 1) * x : inner(x + calls++); }
__device__ int even(int x) { return x ? odd(x - 1) * x : 1; }
__device__ int unused(int x) { return x + 100; }
__device__ int pointedAt(int x) { return x + 200; }
__device__ int (*pointer)(int) = pointedAt;
__global__ void recurse(int* p) { *p = even(*p); }
__global__ void indirect(int* p, int (*f)(int)) { *p = f(*p); }
static __global__ void external(int* p) { *p = missing(absent); }
void* keep = (void*)external;
`

func TestRelocatableCUDA(t *testing.T) {
	const command = "nvcc -arch=sm_90 -rdc=true -cubin k.cu -o out"
	source := "#include <cassert>\n" + edit(t, relocatableSource, "*p = missing", "assert(malloc(1)); *p = missing")
	before := compile(t, source, command)
	if got := names(before.Undefined); !before.Relocatable || got != "missing(int); absent" {
		t.Errorf("relocatable %v, undefined %q", before.Relocatable, got)
	}
	if got := names(before.Defined); !strings.Contains(got, "unused(int)") || strings.Contains(got, "calls") {
		t.Errorf("defined %q", got)
	}
	wantSame(t, before, compile(t, source, "nvcc -gencode arch=compute_90,code=sm_90 -dc k.cu -o out"))
	wantChanged(t, before, compile(t, edit(t, source, "x * 3", "x * 5", "+ 200", "+ 201"), command), "indirect recurse")
	wantChanged(t, before, compile(t, edit(t, source, "+ 100", "+ 101"), command), "")
}

// hipSource gives source the declarations that -nogpuinc leaves out.
func hipSource(t testing.TB, source string) string {
	t.Helper()
	prelude, _, _ := strings.Cut(kernels(t), "__device__ __attribute__((noinline)) void printf")
	return prelude + "#endif\n" + source
}

func TestRelocatableHIP(t *testing.T) {
	source := hipSource(t, relocatableSource)
	for _, command := range []string{
		hipcc + " -fgpu-rdc -c k.cu -o out",
		clangHIP + " --offload-arch=gfx90a --offload-new-driver -fgpu-rdc -c k.cu -o out",
	} {
		before := compile(t, source, command)
		if got := names(before.Undefined); !before.Relocatable || got != "missing(int); absent" {
			t.Errorf("%s: relocatable %v, undefined %q", command, before.Relocatable, got)
		}
		function(t, before, "external", "gfx90a")
		wantSame(t, before, compile(t, "// Moved.\n"+source, command))
		wantChanged(t, before, compile(t, edit(t, source, "*p = f(*p)", "*p = f(*p) + *p"), command), "indirect")
		wantChanged(t, before, compile(t, edit(t, source, "x * 3", "x * 5"), command), "external indirect recurse")
	}
}

func TestAMDCallsThroughPointersAndCycles(t *testing.T) {
	source := hipSource(t, edit(t, relocatableSource, "missing(absent)", "4"))
	wantChanged(t, compile(t, source, hipccBundle), compile(t, edit(t, source, "x * 3", "x * 5"), hipccBundle), "indirect recurse")
}

func TestNewerAMDTargetsAndUnlinkedObjects(t *testing.T) {
	const object = clangHIP + " --cuda-device-only --no-gpu-bundle-output -S k.cu -o k.s --offload-arch=$gpu -mcode-object-version=$v;" +
		"clang-19 -target amdgcn-amd-amdhsa -mcpu=$gpu -mcode-object-version=$v -c k.s -o $gpu.o;"
	const script = "gpu=gfx942 v=5;" + object + "gpu=gfx1100 v=6;" + object + "gpu=gfx1200 v=5;" + object +
		"ld.lld-15 -shared gfx1200.o -o linked; ar q out gfx942.o gfx1100.o linked"
	edited := kernels(t, "{1, 2, 3, 4}", "{1, 2, 3, 5}", "x * 3", "x * 5", "counter = 7", "counter = 8", "p[0] = 1;", "p[p[0]] = p[9];")
	wantChanged(t, compile(t, kernels(t), script), compile(t, edited, script), "address calls first follow lookup")
}

const shader = `#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const float bias = 1.0;
layout(binding = 0) buffer Data { float values[]; };
float twice(float x) {
  return x * 2.0 + bias;
}
void main() {
  switch (gl_LocalInvocationID.x) { case 5: values[0] = 0.0; break; case 30: return; }
  values[gl_GlobalInvocationID.x] = twice(values[1]);
}
`

const glslc = "glslc -fshader-stage=compute k.cu -o out"

func TestSPIRV(t *testing.T) {
	before := compile(t, shader, glslc)
	if f := function(t, before, "main", "spirv"); f.MaxThreads != 64 {
		t.Errorf("%d threads", f.MaxThreads)
	}
	wantSame(t, before, compile(t, "// Moved.\n"+strings.ReplaceAll(shader, "twice", "renamed"), glslc+" -g"))
	for pair := range slices.Chunk([]string{
		"x * 2.0", "x * 3.0", "x * 2.0", "x / 2.0", "= 64", "= 32", "binding = 0", "binding = 1", "bias = 1.0", "bias = 2.0",
		"constant_id = 0", "constant_id = 1", "case 5", "case 6", "values[1]", "values[0]",
	}, 2) {
		wantChanged(t, before, compile(t, edit(t, shader, pair...), glslc), "main")
	}
}

const openCL = `
constant int table[2] = {1, 2};
kernel void one(global int* p) { p[0] = 1; }
kernel void two(global int* p) { p[0] = table[p[1]]; }
`

func TestOpenCLThroughSPIRV(t *testing.T) {
	const script = "clang-15 -x cl -O1 -target spir64 -Xclang -no-opaque-pointers -emit-llvm -c k.cu -o k.bc; llvm-spirv-15 k.bc -o out"
	before := compile(t, openCL, script)
	wantChanged(t, before, compile(t, edit(t, openCL, "p[0] = 1;", "p[0] = p[7] * p[9] + 77;"), script), "one")
	wantChanged(t, before, compile(t, edit(t, openCL, "{1, 2}", "{1, 3}"), script), "two")
}

func TestBuildNamesAreRemoved(t *testing.T) {
	long := strings.Repeat("x", 103)
	for raw, want := range map[string]string{
		"_ZN33_GLOBAL__N__c69974f4_4_a_cu_table4anonEPi":         "_ZN12_GLOBAL__N_14anonEPi",
		"_ZN3ns133_GLOBAL__N__c69974f4_4_a_cu_table4anonEPi":     "_ZN3ns112_GLOBAL__N_14anonEPi",
		"_ZN131_GLOBAL__N__c69974f4_4_a_cu_" + long + "4anonEPi": "_ZN12_GLOBAL__N_14anonEPi",
		"$_Z3indPi$_ZN32_INTERNAL_d42cdb1a_4_b_cu__Z2f1i2sfEi":   "$_Z3indPi$_ZN9_INTERNAL2sfEi",
		"__nv_static_23__d42cdb1a_4_b_cu__Z2f1i__Z3indPi":        "_Z3indPi",
		"_ZL4statPi.intern.9f3c5e7a1b2d4c6e.kd":                  "_ZL4statPi.kd",
		"$__internal_12_$__cuda_sm3x_div_rn_noftz_f32_slowpath":  "$__internal_$__cuda_sm3x_div_rn_noftz_f32_slowpath",
		"$str$12":                         "$str",
		"kernel_2":                        "kernel_2",
		"_ZN99_GLOBAL__N__c69974f4_4_cut": "_ZN99_GLOBAL__N__c69974f4_4_cut",
	} {
		if got := Symbol(raw); got != want {
			t.Errorf("%s gives %s, want %s", raw, got, want)
		}
	}
}

func TestOnlyTheOrderOfAKeepListIsIgnored(t *testing.T) {
	const command = "clang-19 -x ir -target amdgcn-amd-amdhsa -nogpulib -emit-llvm -c k.cu -o out"
	const source = `target triple = "amdgcn-amd-amdhsa"
@__clang_gpu_used_external = internal addrspace(1) global [2 x ptr] [ptr @a, ptr @b]
define amdgpu_kernel void @a() { ret void }
define amdgpu_kernel void @b() { ret void }
`
	swap := func(source string) *Binary {
		return compile(t, edit(t, source, "ptr @a, ptr @b", "ptr @b, ptr @a"), command)
	}
	wantSame(t, compile(t, source, command), swap(source))
	table := edit(t, source, "__clang_gpu_used_external", "table")
	wantChanged(t, compile(t, table, command), swap(table), "a b")
}
