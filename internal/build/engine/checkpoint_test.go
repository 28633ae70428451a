package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// stoppedFrontEnds lists the processes that wait at a checkpoint in the project.
func (l *lab) stoppedFrontEnds() (pids []string) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		env, _ := os.ReadFile(folder + "/environ")
		if dir, _ := os.Readlink(folder + "/cwd"); dir == l.root && strings.Contains(string(env), "KDEV_CHECKPOINT=") {
			pids = append(pids, folder)
		}
	}
	return pids
}

// longHeader is worth a checkpoint, and draws a warning.
func longHeader() string {
	return "inline __attribute__((device)) void early() { int unused; }\n" + strings.Repeat(`static_assert(true, "`+strings.Repeat("x", 1000)+"\");\n", 2400)
}

// buildWarm makes an edit, and builds as a server does.
func (l *lab) buildWarm(pool toolchain.CompilerPool, edit string) *engine.Result {
	l.t.Helper()
	l.shell(edit)
	req := l.request()
	req.Job = pool.Attach(req.Job)
	result, err := l.engine.Build(l.t.Context(), req)
	must(l.t, err)
	return result
}

func TestAForkedFrontEndWritesTheOutputItself(t *testing.T) {
	t.Parallel()
	for i, mode := range []string{"-ptx -arch=sm_90", "-optix-ir -arch=sm_90", "-ltoir -dlto -arch=sm_90"} {
		if i > 0 && !*allHostCases {
			break
		}
		l := newLab(t, compiler{"nvcc", strings.Fields("nvcc -D__CUDA_RUNTIME_H__ " + mode)},
			files{"h.h": longHeader(), "k.cu": "#include \"h.h\"\n" + one + kernel})
		pool := families.NewCompilerPool(l.store)
		defer pool.Close()
		l.buildWarm(pool, "true")
		result := l.buildWarm(pool, "sed -i 's/V 1/V 2/' k.cu")
		if l.expect(result, engine.Good, model.Compiled); len(l.stoppedFrontEnds()) != 1 {
			t.Errorf("%s left no checkpoint", mode)
		}
		l.shell(strings.Join(l.argv(), " ") + "; cmp ../k.out " + l.store.Path(result.Artifact))
	}
}

func TestForkedFrontEndsGiveNVCCsObject(t *testing.T) {
	t.Parallel()
	for i, flags := range []string{"-lineinfo", "-G -g", "-rdc=true", "-gencode=arch=compute_80,code=sm_80 -Xptxas=-O1", "-ccbin=clang++-19"} {
		if i > 0 && !*allHostCases {
			break
		}
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, compiler{"nvcc", []string{"nvcc", "-c"}}, files{"h.h": longHeader(), "k.cu": "#include \"h.h\"\n" + hostSource},
				append(strings.Fields(flags), "-DEXTRA=0", "-gencode=arch=compute_90,code=sm_90")...)
			pool := families.NewCompilerPool(l.store)
			defer pool.Close()
			l.buildWarm(pool, "true")
			first := l.stoppedFrontEnds()
			if got, want := l.seen(l.buildWarm(pool, "sed -i 's/+ 1;/+ missing;/' k.cu")), l.clean(); got != want || got.code != "failed" {
				t.Errorf("after an error kdev gave %v, and nvcc %v", got, want)
			}
			result := l.buildWarm(pool, `sed -i 's/+ missing;/+ 2;\n int idle;/' k.cu`)
			if !strings.Contains(flags, "-G") {
				l.sameObject(result, "from a fork", false)
			} else if got, want := l.seen(result), l.clean(); got != want { // Such a cubin spells a temporary file.
				t.Errorf("kdev gave %v, and nvcc %v", got, want)
			}
			if now := l.stoppedFrontEnds(); len(first) < 2 || !slices.Equal(first, now) {
				t.Errorf("the stopped processes were %v, and are %v", first, now)
			}
			var tools string
			for fact := range result.Record.Facts() {
				if tools += filepath.Base(fact.Path) + " "; strings.Contains(fact.Path, "/scratch/") {
					t.Errorf("the record holds %s", fact.Path)
				}
			}
			if !strings.Contains(tools, " cicc ") || !strings.Contains(tools, " cudafe++ ") {
				t.Errorf("the record lacks a front end: %s", tools)
			}
			if pool.Close(); slices.ContainsFunc(first, filesys.Exists) {
				t.Error("a process outlived the pool")
			}
		})
	}
}
