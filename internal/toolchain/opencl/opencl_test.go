package opencl

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/clang"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == DriverCommand {
		os.Exit(DriverMain(os.Args[2:]))
	}
	toolchaintest.Main(m)
}

func jobOf(tree *toolchaintest.Tree, flags ...string) *toolchain.Job {
	family := Family{clang.Family{}}
	return tree.Job(family, family.Default(tree.Root, tree.Env, toolchain.Spec{Source: "k.cl", Output: "out", Flags: flags}))
}

const (
	kernels = "kernel void scale(global float *x) { x[get_global_id(0)] *= V; }\nkernel void zero(global int *x) { *x = 0; }\n"
	// unlinkable passes Clang, which links nothing.
	unlinkable = "int elsewhere(int);\nkernel void f(global int *x) { *x = elsewhere(*x); }\n"
)

func TestTheDriverGetsTheCommandsMacrosAndFolders(t *testing.T) {
	home := t.TempDir()
	tree := toolchaintest.New(t, toolchaintest.Files{"k.cl": "\xef\xbb\xbf#include M2S(FOLDER/v.h)\r\n#include <w.h>\n" + kernels, "a b/w.h": "", "inc/v.h": "#define V (2 * SUM)"})
	tree.Env = append(tree.Env, "HOME="+home, "POCL_CACHE_DIR="+home)
	job := jobOf(tree, "-DXM2S(x)=#x", "-DM2S(x)=XM2S(x)", "-DFOLDER=inc", "-DSUM=1 + 2", "-Ia b", "-cl-std=CL3.0")
	if tree.Agrees(job, tree.Build(job, model.Compiled)); !job.CheckOnly() {
		t.Error("the job is not check only")
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("the driver wrote %s into its own cache", left[0].Name())
	}
}

func TestWhatOnlyTheDriverIncludes(t *testing.T) {
	tree := toolchaintest.New(t, toolchaintest.Files{"k.cl": "#define V 2\n#ifndef __SPIR__\n#include <device.h>\n#endif\n" + kernels, "a b/device.h": ""})
	job := jobOf(tree, "-Ifirst", "-Ia b")
	tree.Artifact(tree.Build(job, model.Compiled))
	for _, name := range []string{"a b/device.h", "first/device.h"} {
		tree.Write(toolchaintest.Files{name: "\n#error not in " + name})
		if got, want := tree.FirstError(tree.Build(job, model.Compiled)), name+":2:2: error: not in "+name; got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}

func TestInstallingADriver(t *testing.T) {
	tree := toolchaintest.New(t, toolchaintest.Files{"k.cl": unlinkable})
	tree.Env = append(tree.Env, "OCL_ICD_VENDORS="+tree.Root+"/vendors")
	job := jobOf(tree)
	tree.Agrees(job, tree.Build(job, model.Compiled))

	pocl, err := os.ReadFile("/etc/OpenCL/vendors/pocl.icd")
	tree.Check(err)
	tree.Write(toolchaintest.Files{"vendors/broken.icd": "libnothing.so", "vendors/pocl.icd": string(pocl)})
	if got := tree.FirstError(tree.Build(job, model.Compiled)); !strings.HasPrefix(got, "k.cl:1: error: Clang accepts this kernel, but the OpenCL driver") {
		t.Errorf("the error is %s", got)
	}
}

func TestNamedTargetIsNotTheDriversConcern(t *testing.T) {
	tree := toolchaintest.New(t, toolchaintest.Files{"k.cl": unlinkable})
	job := jobOf(tree, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
	if tree.Agrees(job, tree.Build(job, model.Compiled)); job.CheckOnly() {
		t.Error("code for gfx90a is check only")
	}
}

func TestDriverThatCrashes(t *testing.T) {
	for when, device := range map[string]string{"-DLATER": "fake, driver fake", "-DAT_ONCE": "unknown device"} {
		tree := toolchaintest.New(t, toolchaintest.Files{"k.cl": "#define V 2\n" + kernels})
		out, err := exec.CommandContext(t.Context(), "gcc", when, "-shared", "-fPIC", "testdata/crash.c", "-o", tree.Root+"/libcrash.so").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		tree.Env = append(tree.Env, "OCL_ICD_FILENAMES="+tree.Root+"/libcrash.so")
		result := tree.Build(jobOf(tree), model.Compiled)
		if tree.Artifact(result); !strings.Contains(string(result.Log()), "warning: the OpenCL driver ("+device+") did not check this kernel") {
			t.Errorf("with %s, the log is %q", when, result.Log())
		}
	}
}
