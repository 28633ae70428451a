package glsl

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

func TestMain(m *testing.M) { toolchaintest.Main(m) }

type files = toolchaintest.Files

// tree builds with the compiler that a line names, and compares results byte for byte.
type tree struct{ *toolchaintest.Tree }

func newTree(t *testing.T, content files) tree { return tree{toolchaintest.New(t, content)} }

func (t tree) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(t.Root, name))
	return string(text)
}

func (t tree) parse(line string) (*toolchain.Job, error) {
	cmd := t.Command(line)
	if strings.HasSuffix(cmd.Args[0], "glslc") {
		return GLSLC{}.Parse(cmd)
	}
	return Glslang{}.Parse(cmd)
}

func (t tree) build(line string) *engine.Result {
	t.Helper()
	job, err := t.parse(line)
	t.Check(err)
	if job.Program == "" {
		t.Fatalf("%s is not installed", job.Command.Args[0])
	}
	result, err := t.Engine.Build(t.Context(), engine.Request{Job: job, Paths: record.PathMap{Root: t.Root}, ForBuild: job.Depfile != ""})
	t.Check(err)
	return result
}

// agrees runs the compiler itself, which must write out.spv, and compares.
func (t tree) agrees(line string, result *engine.Result) {
	t.Helper()
	args := toolchain.SplitOptions(line)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = t.Root
	log, err := cmd.CombinedOutput()
	if (err == nil) != (result.Status == engine.Good) {
		t.Fatalf("the compiler gives %v:\n%s\nkdev gives status %v:\n%s", err, log, result.Status, result.Log())
	}
	if err == nil {
		got, err := os.ReadFile(t.Artifact(result))
		if t.Check(err); string(got) != t.read("out.spv") {
			t.Fatalf("the result of a %s differs from a clean compile", result.Outcome)
		}
	}
}

// shader is a compute shader that stores value after top.
func shader(top, value string) string {
	return "#version 450\n#extension GL_GOOGLE_include_directive : require\n" + top +
		"\nlayout(binding = 0) buffer B { float v; };\nvoid main() { v = " + value + "; }\n"
}
