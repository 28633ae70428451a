//go:build !quick

package gpubin

import (
	"strings"
	"testing"
)

func TestNoPartOfAnOutputIsPassedOver(t *testing.T) {
	cubin := build(t, kernels(t), nvccCubin)
	const bundle = "clang-offload-bundler-19 --type=o --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a --input=/dev/null"
	for name, c := range map[string]struct {
		script string
		by     Producer
	}{
		"text":           {"cp k.cu out", KnownCompiler},
		"prefix":         {"cat k.cu " + cubin + " > out", KnownCompiler},
		"trailer":        {"cat " + cubin + " k.cu > out", KnownCompiler},
		"damage":         {"head -c 200 " + cubin + " | cat - k.cu > out", KnownCompiler},
		"archive member": {"cp " + cubin + " a; ar qD out a k.cu", KnownCompiler},
		"bundle member":  {bundle + " --input=k.cu --output=out", KnownCompiler},
		"host bitcode":   {"clang-19 -x c -emit-llvm -c k.cu -o out", KnownCompiler},
		"after bitcode":  {"echo 'kernel void f() {}' | clang-19 -x cl --target=spir64 -emit-llvm -c - -o a; cat a a k.cu > out", KnownCompiler},
		"embedded array": {"gcc -x c -c k.cu -o out", UnknownCommand},
	} {
		read := func(source string) *Binary {
			b, err := ReadOutput(build(t, source, c.script), c.by)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			return b
		}
		one, other := read("int code[] = {1};"), read("int code[] = {2};")
		if Equal(one, other) || one.Closed() || !Equal(one, read("int code[] = {1};")) {
			t.Errorf("%s: %+v against %+v", name, one.Unread, other.Unread)
		}
	}
}

func TestAHostObjectOfAKnownCompilerHasNoDeviceCode(t *testing.T) {
	b, err := ReadOutput(build(t, "int code[] = {1};", "gcc -x c -c k.cu -o out"), KnownCompiler)
	if err != nil || !Equal(b, &Binary{}) || Equal(b, nil) {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestCodeThatNoEntryPointShows(t *testing.T) {
	for script, source := range map[string]string{
		"nvcc -ptx -rdc=true k.cu -o out": "__device__ int f() { return 111; }",
		"nvcc -fatbin -gencode arch=compute_80,code=sm_90 -gencode arch=compute_90,code=compute_90 k.cu -o out": "__global__ void f(int* p) { *p = __CUDA_ARCH__ == 900 ? 111 : 0; }",
		"nvcc -c -Xcompiler -flto k.cu -o out": "__global__ void f(int* p) { *p = 111; }",
	} {
		before, after := compile(t, source, script), compile(t, strings.Replace(source, "111", "222", 1), script)
		if summary := Summarize(Compare(before, after)); Equal(before, after) || after.Closed() && summary != "1 function changed" {
			t.Errorf("%s: %s", script, summary)
		}
	}
}
