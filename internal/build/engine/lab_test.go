package engine_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// compiler is a real compiler with the flags that make it quick.
type compiler struct {
	name string
	args []string
}

var (
	nvcc       = compiler{"nvcc", []string{"nvcc", "-cubin", "-arch=sm_90", "-D__CUDA_RUNTIME_H__"}}
	twoTargets = compiler{"nvcc", []string{"nvcc", "-fatbin", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90", "-D__CUDA_RUNTIME_H__"}}
	// hipcc's wrapper costs more than a tiny compile, so most stories run the Clang behind it.
	hipcc = compiler{"hipcc", []string{"hipcc", "--genco", "--offload-arch=gfx90a", "-std=c++17", "-nogpuinc", "-nogpulib"}}
	clang = compiler{"clang", []string{"clang++-19", "-x", "hip", "--cuda-device-only", "--offload-arch=gfx90a", "-c", "-emit-llvm", "-O1", "-nogpuinc", "-nogpulib"}}
)

// kernel stores the value of V.
const kernel = "extern \"C\" __attribute__((global)) void k(int *o) { *o = V; }\n"

type files map[string]string

// lab is a project with one kernel, k.cu, and a cache of its own. The folder ../out lies outside it.
type lab struct {
	t      *testing.T
	root   string
	args   []string
	env    []string
	deps   []string
	store  *cache.Store
	engine *engine.Engine
}

func newLab(t *testing.T, c compiler, tree files, flags ...string) *lab {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	l := &lab{t: t, root: filepath.Join(home, "tree"), args: slices.Concat(c.args, flags), env: append(os.Environ(), "HIP_PLATFORM=amd")}
	l.store, err = cache.Open(filepath.Join(home, "cache"))
	must(t, err)
	l.engine = engine.New(l.store)
	for name, text := range tree {
		l.write(name, text)
	}
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l *lab) write(name, text string) {
	l.t.Helper()
	path := filepath.Join(l.root, name)
	must(l.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(l.t, os.WriteFile(path, []byte(text), 0o644))
}

func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.Command("env", args...) // It looks the program up on the lab's PATH.
	cmd.Dir, cmd.Env = l.root, l.env
	return cmd
}

// shell runs a script in the project. "export NAME=VALUE" sets a variable for the commands that follow.
func (l *lab) shell(script string) {
	l.t.Helper()
	if variable, ok := strings.CutPrefix(script, "export "); ok {
		l.env = append(l.env, os.Expand(variable, func(name string) string {
			return toolchain.Command{Env: append(slices.Clip(l.env), "PWD="+l.root)}.Getenv(name)
		}))
	} else if out, err := l.command("sh", "-ec", script).CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (l *lab) argv() []string { return slices.Concat(l.args, []string{"k.cu", "-o", "../k.out"}) }

func (l *lab) request() engine.Request {
	l.t.Helper()
	job, err := families.Parse(toolchain.Command{Dir: l.root, Args: l.argv(), Env: l.env})
	must(l.t, err)
	return engine.Request{Job: job, Paths: record.PathMap{Root: l.root}, Deps: l.deps, Parallel: 2, Timeout: 5 * time.Minute}
}

func (l *lab) build() *engine.Result {
	l.t.Helper()
	result, err := l.engine.Build(l.t.Context(), l.request())
	must(l.t, err)
	return result
}

// verdict is what a user can tell of a compile.
type verdict struct {
	code     string // the hash of the machine code, or "failed"
	messages string
}

func (l *lab) verdictOf(artifact string, log []byte) verdict {
	l.t.Helper()
	v := verdict{code: "failed"}
	if artifact != "" {
		binary, err := gpubin.ReadFile(artifact)
		must(l.t, err)
		v.code = binary.Hash.Short()
	}
	for _, d := range compilerlog.Parse(log, func(file string) string { return file }) {
		v.messages += fmt.Sprintln(d)
	}
	return v
}

// clean runs the command with no kdev.
func (l *lab) clean() verdict {
	l.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := l.command(l.argv()...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	artifact := filepath.Join(l.root, "../k.out")
	if cmd.Run() != nil {
		artifact = ""
	}
	if cmd.ProcessState.ExitCode() == 127 {
		l.t.Fatalf("%s", &stderr)
	}
	return l.verdictOf(artifact, append(stdout.Bytes(), stderr.Bytes()...))
}

func (l *lab) seen(result *engine.Result) verdict {
	l.t.Helper()
	if result.Status == engine.Good {
		return l.verdictOf(l.store.Path(result.Artifact), result.Log())
	}
	return l.verdictOf("", result.Log())
}

// judge builds, and fails the test unless a clean compile agrees.
func (l *lab) agreeWithCompiler(when string) (*engine.Result, verdict) {
	l.t.Helper()
	result := l.build()
	got, want := l.seen(result), l.clean()
	if got != want {
		l.t.Fatalf("%s: kdev (%s, %s) gave %v\nbut a clean compile gives %v\n%s", when, result.Outcome, result.Reason, got, want, result.Log())
	}
	return result, want
}

func (l *lab) expect(result *engine.Result, status engine.Status, outcome model.Outcome) {
	l.t.Helper()
	if result.Status != status || result.Outcome != outcome {
		l.t.Fatalf("got status %d, %q (%s; %s), want status %d, %q\n%s", result.Status, result.Outcome, result.Reason, result.Unproven, status, outcome, result.Log())
	}
}
