package nvrtc

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// All tests share a cache and an engine, so that the library is hashed once.
var (
	store   *cache.Store
	builder *engine.Engine
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == WorkerCommand {
		os.Exit(WorkerMain(os.Args[2:]))
	}
	dir, err := os.MkdirTemp("", "kdev nvrtc,é")
	if err == nil {
		store, err = cache.Open(dir)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	builder = engine.New(store)
	m.Run()
}

type files map[string]string

// tree is a project whose kernel is k.cu.
type tree struct {
	testing.TB
	root  string
	pool  *Pool // nil unless the test has one
	flags []string
}

func newTree(t testing.TB, content files, flags ...string) *tree {
	tr := &tree{TB: t, root: t.TempDir(), flags: append(flags, "-Ione", "-I", "two é")}
	tr.write(content)
	return tr
}

func (t *tree) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *tree) write(content files) {
	for name, text := range content {
		path := filepath.Join(t.root, name)
		t.check(os.MkdirAll(filepath.Dir(path), 0o755))
		t.check(os.WriteFile(path, []byte(text), 0o644))
	}
}

func (t *tree) job(family toolchain.Family, source string) *toolchain.Job {
	t.Helper()
	job, err := family.Parse(family.Default(t.root, os.Environ(), toolchain.Spec{Source: source, Output: "k.cubin", Arch: "sm_90", Flags: t.flags}))
	if t.check(err); job.Program == "" {
		t.Fatal(family.Info().Install)
	}
	return job
}

// build has no root, so that no two tests share a result.
func (t *tree) build(source string) *engine.Result {
	t.Helper()
	job := t.job(Family{}, source)
	if t.pool != nil {
		job = t.pool.Attach(job)
	}
	result, err := builder.Build(t.Context(), engine.Request{Job: job, Paths: record.PathMap{}})
	t.check(err)
	return result
}

// expect builds, and compares the result with that of a new worker that is told nothing but the command.
func (t *tree) expect(source string, want model.Outcome) *engine.Result {
	t.Helper()
	result := t.build(source)
	t.check(builder.Verify(t.Context(), engine.Request{Job: t.job(Family{}, source)}, func(output string, clean *toolchain.Outcome) error {
		t.Helper()
		binary, _ := os.ReadFile(output)
		got, _ := store.ReadBlob(result.Artifact)
		if clean.Exit.OK() != (result.Status == engine.Good) || !bytes.Equal(got, binary) {
			t.Errorf("the result of a %s differs from a clean compile:\n%s\n%s", result.Outcome, result.Log(), clean.Stderr)
		}
		return nil
	}))
	if result.Outcome != want {
		t.Errorf("outcome %s (%s), want %s\n%s", result.Outcome, result.Reason, want, result.Log())
	}
	return result
}

// kernel is a source that stores value after top.
func kernel(top, value string) string {
	return top + "\n__global__ void k(int *x) { *x = " + value + "; }\n"
}

// heavy is a header that counts as worth precompiling, and yet is quick to compile.
func heavy(text string) string {
	return "#pragma once\n" + strings.Repeat("// "+strings.Repeat("x", 1000)+"\n", 2*heavyListing/1000) + text + "\n"
}

func (t *tree) run(args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = t.root
	if log, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, log)
	}
}
