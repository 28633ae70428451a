package glsl

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// shared is the cache of all tests, so that each compiler is hashed once.
var shared *cache.Store

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kdev-glsl")
	if err == nil {
		shared, err = cache.Open(dir)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

type files map[string]string

// tree is a project with a cache.
type tree struct {
	*testing.T
	root string
}

func newTree(t *testing.T, content files) tree {
	tr := tree{t, t.TempDir()}
	tr.write(content)
	return tr
}

func (t tree) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t tree) write(content files) {
	for name, text := range content {
		path := filepath.Join(t.root, name)
		t.check(os.MkdirAll(filepath.Dir(path), 0o755))
		t.check(os.WriteFile(path, []byte(text), 0o755))
	}
}

func (t tree) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(t.root, name))
	return string(text)
}

func (t tree) parse(line string) (*toolchain.Job, error) {
	cmd := toolchain.Command{Dir: t.root, Args: toolchain.SplitOptions(line), Env: os.Environ()}
	if strings.HasSuffix(cmd.Args[0], "glslc") {
		return GLSLC{}.Parse(cmd)
	}
	return Glslang{}.Parse(cmd)
}

func (t tree) build(line string) *engine.Result {
	t.Helper()
	job, err := t.parse(line)
	t.check(err)
	if job.Program == "" {
		t.Fatalf("%s is not installed", job.Command.Args[0])
	}
	// No root, so that no two tests share a result.
	result, err := engine.New(shared).Build(t.Context(), engine.Request{Job: job, Paths: record.PathMap{}, ForBuild: job.Depfile != ""})
	t.check(err)
	return result
}

// agrees runs the compiler itself, which must write out.spv, and compares.
func (t tree) agrees(line string, result *engine.Result) {
	t.Helper()
	args := toolchain.SplitOptions(line)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = t.root
	log, err := cmd.CombinedOutput()
	if (err == nil) != (result.Status == engine.Good) {
		t.Fatalf("the compiler gives %v:\n%s\nkdev gives status %v:\n%s", err, log, result.Status, result.Log())
	}
	if err == nil {
		got, err := shared.ReadBlob(result.Artifact)
		if t.check(err); string(got) != t.read("out.spv") {
			t.Fatalf("the result of a %s differs from a clean compile", result.Outcome)
		}
	}
}

// shader is a compute shader that stores value after top.
func shader(top, value string) string {
	return "#version 450\n#extension GL_GOOGLE_include_directive : require\n" + top +
		"\nlayout(binding = 0) buffer B { float v; };\nvoid main() { v = " + value + "; }\n"
}
