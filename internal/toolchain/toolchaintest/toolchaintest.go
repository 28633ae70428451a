// Package toolchaintest lets a family's tests build through the engine, and compare with the plain compiler.
package toolchaintest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

// store is the cache of all tests in a package, so that each compiler is hashed once.
var store *cache.Store

// Main is the body of a TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "kdev-trial")
	if err == nil {
		store, err = cache.Open(dir)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

// Files maps names to content.
type Files map[string]string

// Tree is a project.
type Tree struct {
	testing.TB
	Root   string
	Env    []string
	Engine *engine.Engine
}

// New makes a project, in a folder with an awkward name.
func New(t testing.TB, files Files) *Tree {
	tree := &Tree{TB: t, Root: filepath.Join(t.TempDir(), "my café"), Engine: engine.New(store)}
	// The loader's variables count for every compiler, so no two tests share a result.
	tree.Env = append(os.Environ(), "LD_KDEV_TEST="+filepath.Base(filepath.Dir(filepath.Dir(tree.Root))))
	tree.Check(os.Mkdir(tree.Root, 0o755))
	tree.Write(files)
	return tree
}

// Check ends the test on an error.
func (t *Tree) Check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write creates or replaces files, which are all executable.
func (t *Tree) Write(files Files) {
	for name, text := range files {
		path := filepath.Join(t.Root, name)
		t.Check(os.MkdirAll(filepath.Dir(path), 0o755))
		t.Check(os.WriteFile(path, []byte(text), 0o755))
	}
}

// Command splits a line into a command that runs in the root.
func (t *Tree) Command(line string) toolchain.Command {
	return toolchain.Command{Dir: t.Root, Args: toolchain.SplitOptions(line), Env: slices.Clip(t.Env)}
}

// Job parses a command whose compiler must be installed.
func (t *Tree) Job(family toolchain.Family, cmd toolchain.Command) *toolchain.Job {
	t.Helper()
	job, err := family.Parse(cmd)
	t.Check(err)
	if job.Program == "" {
		t.Fatalf("%s is not installed: run .ci/install", cmd.Args[0])
	}
	return job
}

// Build asks the engine for a job's result, and checks how it was had.
func (t *Tree) Build(job *toolchain.Job, want model.Outcome) *engine.Result {
	t.Helper()
	result, err := t.Engine.Build(t.Context(), engine.Request{Job: job, Paths: record.PathMap{Root: t.Root}, Parallel: 2, ForBuild: job.Depfile != ""})
	t.Check(err)
	if result.Outcome != want {
		t.Fatalf("the outcome is %s (%s), want %s\n%s", result.Outcome, result.Reason, want, result.Log())
	}
	return result
}

// Artifact is the path of what a good result holds.
func (t *Tree) Artifact(result *engine.Result) string {
	t.Helper()
	if result.Status != engine.Good {
		t.Fatalf("the compile failed:\n%s", result.Log())
	}
	return store.Path(result.Artifact)
}

// Code reads the machine code of a good result.
func (t *Tree) Code(result *engine.Result) *gpubin.Binary {
	t.Helper()
	code, err := gpubin.ReadFile(t.Artifact(result))
	t.Check(err)
	return code
}

// FirstError is the first error of a result, as kdev shows it.
func (t *Tree) FirstError(result *engine.Result) string {
	t.Helper()
	first := model.FirstError(compilerlog.Parse(result.Log(), func(file string) string { return record.Show(t.Root, t.Command("").Abs(file)) }))
	if first == nil || result.Status != engine.Failed {
		t.Fatalf("status %v, and no error in:\n%s", result.Status, result.Log())
		return ""
	}
	return first.String()
}

// Agrees runs the job's command as it is, and compares its status, log, depfile and machine code.
func (t *Tree) Agrees(job *toolchain.Job, result *engine.Result) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), job.Program, job.Command.Args[1:]...)
	cmd.Dir, cmd.Env = job.Command.Dir, job.Command.Env
	log, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		t.Check(err)
	}
	temporary := regexp.MustCompile(`/\S*-[0-9a-f]{6}\b\S*`)
	if code := cmd.ProcessState.ExitCode(); code != result.Exit.Code || !bytes.Equal(temporary.ReplaceAll(log, nil), temporary.ReplaceAll(result.Log(), nil)) {
		t.Fatalf("the compiler exits %d with:\n%s\nkdev exits %d with:\n%s", code, log, result.Exit.Code, result.Log())
	}
	if err != nil {
		return
	}
	if want, _ := os.ReadFile(job.Depfile); !slices.Equal(strings.Fields(string(want)), strings.Fields(string(result.Depfile))) {
		t.Fatalf("the compiler's depfile is:\n%s\nkdev's is:\n%s", want, result.Depfile)
	}
	want, err := gpubin.ReadFile(job.Output)
	t.Check(err)
	if t.Code(result).Hash != want.Hash {
		t.Fatalf("the machine code of a %s differs from a clean compile", result.Outcome)
	}
}
