package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
)

// withSpies makes the real nvcc plan a cicc and a ptxas that note their runs. cicc first runs
// the script ../fault, once. ran lists the runs since it was last called.
func (l *lab) withSpies() (ran func() string) {
	l.write("../bin/nvcc", `#!/bin/sh
PATH=${PATH#*:}
[ "$1" = --dryrun ] || exec nvcc "$@"
plan=$(nvcc "$@" 2>&1)
printf '%s\n' "$plan" | sed "s|CICC_PATH=\(.*\)|REAL=\1\n#$ CICC_PATH=${0%/*}|; s|^#$ ptxas|#$ ${0%/*}/spy/ptxas|" >&2
`)
	l.write("../bin/cicc", "#!/bin/sh\necho cicc >> ../runs\nif mv ../fault ../fault.ran 2>&-; then . ../fault.ran; fi\nexec \"$REAL/cicc\" \"$@\"\n")
	l.write("../bin/spy/ptxas", "#!/bin/sh\necho ptxas >> ../runs\nexec \"$(dirname \"$0\")/inner\" \"$@\"\n")
	l.write("../bin/spy/inner", "#!/bin/sh\nexec ptxas \"$@\"\n")
	l.shell("chmod -R +x ../bin; touch k.cu") // A build lets only its source's last save settle, and starts again for a later one.
	l.shell("export PATH=$PWD/../bin:$PATH")
	return func() string {
		path := filepath.Join(l.root, "../runs")
		runs, _ := os.ReadFile(path)
		must(l.t, os.RemoveAll(path))
		return strings.Join(slices.Sorted(strings.FieldsSeq(string(runs))), " ")
	}
}

func TestOnlyTheStagesThatAnEditReachesRun(t *testing.T) {
	t.Parallel()
	l := newLab(t, twoTargets, files{"opts": "", "k.cu": "#if __CUDA_ARCH__ == 800\n" + one + "#else\n" + two + "#endif\n" + kernel}, "-optf", "opts")
	ran := l.withSpies()
	for _, step := range []struct{ edit, want string }{
		{"true", "cicc cicc ptxas ptxas"},
		{"sed -i 's/V 1/V 3/' k.cu", "cicc ptxas"},
		{"echo 'struct Unused;' >> k.cu", "cicc cicc"},
		{"echo -Xptxas -O0 > opts; touch k.cu", "ptxas ptxas"},
		{"echo -fmad=false -Xptxas -O0 > opts; touch k.cu", "cicc cicc ptxas ptxas"},
	} {
		l.shell(step.edit)
		l.agreeWithCompiler(step.edit)
		if got := ran(); got != step.want {
			t.Errorf("%s: ran %q, want %q", step.edit, got, step.want)
		}
	}
	l.shell("echo >> ../bin/spy/inner")
	if l.build(); !strings.Contains(ran(), "ptxas") {
		t.Error("ptxas did not run after the program behind it was replaced")
	}
}

func TestAnObjectGivesItsDeviceCodeEarlyAndKeepsItOverAHostEdit(t *testing.T) {
	t.Parallel()
	const source = "__global__ void k(int *o) { *o = 1; }\n#ifndef __CUDA_ARCH__\nextern \"C\" int puts(const char *);\nint main() { puts(\"first\"); }\n#endif\n"
	l := newLab(t, compiler{"nvcc", []string{"nvcc", "-c", "-arch=sm_90"}}, files{"k.cu": source})
	ran, req := l.withSpies(), l.request()
	var early []model.Function
	req.DeviceCode = func(paths []string) {
		if code, err := gpubin.ReadFile(paths[0]); err == nil {
			early = code.Functions
		}
	}
	_, err := l.engine.Build(t.Context(), req)
	if must(t, err); len(early) != 1 || ran() != "cicc ptxas" {
		t.Errorf("the early functions are %v", early)
	}
	l.shell(`sed -i 's/puts("first");/\nputs("second");/' k.cu`)
	result := l.build()
	if l.expect(result, engine.Good, model.Compiled); ran() != "" {
		t.Error("a device stage ran")
	}
	l.shell("cp " + l.store.Path(result.Artifact) + ` k.o; nvcc -arch=sm_90 --no-device-link k.o; [ "$(./a.out)" = second ]`)
}

// For such a target nvcc adds PTX of the plain one, which it checks without making a cubin.
func TestAnArchitectureSpecificObjectGivesItsDeviceCodeEarly(t *testing.T) {
	t.Parallel()
	l := newLab(t, compiler{"nvcc", []string{"nvcc", "-c", "-arch=sm_90a"}}, files{"k.cu": one + kernel})
	req := l.request()
	var targets []string
	req.DeviceCode = func(paths []string) {
		for _, path := range paths {
			if code, err := gpubin.ReadFile(path); err != nil {
				t.Errorf("the early file %q: %v", path, err)
			} else {
				targets = append(targets, code.Functions[0].Arch)
			}
		}
	}
	_, err := l.engine.Build(t.Context(), req)
	if must(t, err); len(targets) != 1 || targets[0] != "sm_90a" {
		t.Errorf("the early code is for %v", targets)
	}
}

func TestAnUnknownPlanRunsAsPlainNVCC(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": one + kernel})
	l.write("../bin/nvcc", "#!/bin/sh\nPATH=${PATH#*:}\nnvcc \"$@\" || exit\n[ \"$1\" != --dryrun ] || echo '#$ newtool k.ptx' >&2\n")
	l.shell("chmod +x ../bin/nvcc")
	l.shell("export PATH=$PWD/../bin:$PATH")
	for range 2 {
		result, _ := l.agreeWithCompiler("with a new step")
		if l.expect(result, engine.Good, model.Compiled); result.Cause != engine.Unprovable {
			t.Errorf("the cause is %q", result.Cause)
		}
	}
}

// On a full disk, the real ptxas leaves whole blocks and exits 0.
func TestAFileThatAStageCutShortIsNotKept(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": one + kernel})
	l.withSpies()
	l.write("../bin/spy/inner", "#!/bin/sh\nptxas \"$@\" || exit\nfor out; do :; done\nif mkdir ../once 2>&-; then : > \"$out\"; fi\n")
	l.shell("touch k.cu")
	result, _ := l.agreeWithCompiler("after the fault")
	l.expect(result, engine.Good, model.Compiled)
}
