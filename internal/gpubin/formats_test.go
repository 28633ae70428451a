//go:build !quick

package gpubin

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const (
	nvccCubin  = "nvcc -arch=sm_90 -cubin k.cu -o out"
	nvccObject = "nvcc -arch=sm_90 -Xcompiler -fPIC -c k.cu -o out"
	hipObject  = hipcc + " -fPIC -c k.cu -o out"
)

// cudaContainers are scripts that wrap the same code in each way.
func cudaContainers(t testing.TB) []string {
	t.Helper()
	object, cubin := build(t, kernels(t), nvccObject), build(t, kernels(t), nvccCubin)
	fatbinary := "fatbinary --create=out --image3=kind=elf,sm=90,file=" + cubin
	return []string{
		"cp " + object + " out",
		"cp " + object + " a-name-of-more-than-sixteen-bytes.o; echo x > odd; ar rcs out odd a-name-of-more-than-sixteen-bytes.o",
		"g++ -shared " + object + " -o out",
		fatbinary + " --compress=false",
		fatbinary + " --compress-all --compress-mode=speed",
		fatbinary + " --compress-all --compress-mode=size",
	}
}

func TestCUDAContainersHoldTheSameCode(t *testing.T) {
	want := compile(t, kernels(t), nvccCubin)
	if want.Relocatable || len(want.Undefined) > 0 || len(want.Functions) != 11 || want.Functions[0].Name != "(anonymous namespace)::unnamed(int*)" {
		t.Errorf("got %+v", want)
	}
	program := "cp " + build(t, kernels(t), nvccObject) + " k.o; echo 'int main() {}' > main.cpp; g++ -c main.cpp; nvcc -arch=sm_90 k.o main.o -o out"
	for _, script := range append(cudaContainers(t), program) {
		t.Run(strings.Fields(script)[0], func(t *testing.T) { wantChanges(t, want, compile(t, "", script), "") })
	}
}

func TestCuPysCacheEntry(t *testing.T) {
	path := build(t, kernels(t), nvccCubin)
	cubin := contents(t, path)
	got, err := Read(append(fmt.Appendf(nil, "%x", sha1.Sum(cubin)), cubin...))
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, mustRead(t, path), got)
}

func hipContainers(t testing.TB) []string {
	t.Helper()
	object := build(t, kernels(t), hipObject)
	const targets = " --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx90a,hipv4-amdgcn-amd-amdhsa--gfx1030"
	unbundle := "clang-offload-bundler-19 --unbundle --output=a --output=b --input=" + build(t, kernels(t), hipccBundle) + targets
	compress := "; clang-offload-bundler-19 --compress --input=/dev/null --input=a --input=b --output=out" +
		strings.Replace(targets, "targets=", "targets=host-x86_64-unknown-linux-gnu,", 1)
	return []string{
		"cp " + object + " out",
		"g++ -shared " + object + " -o out",
		unbundle + "; ar q out a b",
		unbundle + compress + "; head -c 4 out | grep CCOB",
		unbundle + compress + "; objcopy --update-section .hip_fatbin=out " + object + " out",
	}
}

func TestHIPContainersHoldTheSameCode(t *testing.T) {
	want := compile(t, kernels(t), hipccBundle)
	for _, script := range hipContainers(t) {
		t.Run(strings.Fields(script)[0], func(t *testing.T) { wantSame(t, want, compile(t, "", script)) })
	}
}

func TestVersion3CodeObject(t *testing.T) {
	b := compile(t, openCL, "clang-15 -x cl -O2 -nogpulib -target amdgcn-amd-amdhsa -mcpu=gfx908 -mcode-object-version=3 k.cu -o out")
	if f := function(t, b, "two", "gfx908"); f.Registers == 0 || f.Size == 0 {
		t.Errorf("got %+v", f)
	}
}

func TestPTXIsListedOnlyWhereThereIsNoSASS(t *testing.T) {
	var targets []string
	for _, f := range compile(t, kernels(t), nvccFatbin).Functions {
		if f.Name == "first(int*)" {
			targets = append(targets, f.Arch)
		}
	}
	if got := strings.Join(targets, " "); got != "compute_75 sm_120 sm_80 sm_90" {
		t.Errorf("targets %s", got)
	}
	ptx := build(t, kernels(t), "nvcc -ptx -arch=compute_75 k.cu -o out")
	if function(t, mustRead(t, ptx), "hello", "compute_75").Hash != function(t, compile(t, kernels(t), nvccFatbin), "hello", "compute_75").Hash {
		t.Error("PTX alone differs from PTX in a fatbin")
	}
	function(t, compile(t, "", "cp "+ptx+" k.ptx; ptxas -arch=sm_90a k.ptx -o out"), "first", "sm_90a")
}

func TestALibraryWithTwoDefinitionsOfOneName(t *testing.T) {
	one, other := build(t, kernels(t), hipccBundle), build(t, kernels(t, "1.5f", "2.5f"), hipccBundle)
	both := compile(t, "", "cp "+one+" a; cp "+other+" b; ar q out a b")
	f := function(t, both, "amplify", "gfx90a")
	for _, path := range []string{one, other} {
		if hash := function(t, mustRead(t, path), "amplify", "gfx90a").Hash; !f.Has(hash) || f.Hash == hash {
			t.Errorf("%+v against %s", f, hash)
		}
	}
	if len(both.Functions) != len(mustRead(t, one).Functions) || function(t, both, "first", "gfx90a").Copies != nil {
		t.Errorf("got %+v", both.Functions)
	}
}

func TestFilesWithoutDeviceCode(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"testdata/kernels.cu", "testdata", pipe, os.Args[0], build(t, "", "touch out"),
		build(t, "int x;", "clang-19 -x c -emit-llvm -c k.cu -o out"),
	} {
		if _, err := ReadFile(path); !errors.Is(err, ErrNoDeviceCode) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (r *countingReader) ReadAt(p []byte, at int64) (int, error) {
	r.bytes += len(p)
	return r.ReaderAt.ReadAt(p, at)
}

func TestALargeLibraryIsNotReadWhole(t *testing.T) {
	path := build(t, "char ballast[16 << 20] = {1};", "g++ -shared -fPIC "+build(t, kernels(t), nvccObject)+" -x c++ k.cu -o out")
	data := contents(t, path)
	reader := &countingReader{ReaderAt: strings.NewReader(string(data))}
	b, err := read(span{file: reader, size: uint64(len(data))}, unpacker{})
	if err != nil || len(b.Functions) == 0 || reader.bytes > 1<<20 {
		t.Errorf("read %d of %d bytes: %v", reader.bytes, len(data), err)
	}
}

func seeds(t testing.TB) (list [][]byte) {
	t.Helper()
	paths := []string{
		build(t, kernels(t), nvccCubin), build(t, kernels(t), nvccFatbin), build(t, kernels(t), hipccBundle), build(t, shader, glslc),
		build(t, kernels(t), "nvcc -ptx -arch=compute_75 k.cu -o out"),
		build(t, hipSource(t, relocatableSource), clangHIP+" --offload-arch=gfx90a --offload-new-driver -fgpu-rdc -c k.cu -o out"),
	}
	for _, script := range slices.Concat(cudaContainers(t), hipContainers(t)) {
		paths = append(paths, build(t, "", script))
	}
	for _, path := range paths {
		list = append(list, contents(t, path))
	}
	return list
}
