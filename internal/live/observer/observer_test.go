package observer

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func run(tb testing.TB, env []string, args ...string) string {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), args[0], args[1:]...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func observed(tb testing.TB) (env []string, folder string) {
	tb.Helper()
	library, err := Build(tb.Context(), tb.TempDir(), os.Getenv("PATH"))
	if folder = tb.TempDir(); err != nil || os.Chmod(folder, 0o700) != nil {
		tb.Fatal(err)
	}
	return Environ(os.Environ(), library, Settings{Run: folder}), folder
}

func TestDeclarationsAgreeWithTheVendorsHeaders(t *testing.T) {
	t.Parallel()
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		t.Fatal(err)
	}
	toolkit := filepath.Dir(filepath.Dir(filesys.Real(nvcc)))
	args := []string{"cc", "-fsyntax-only", "-Wall", "-Werror", "-Ic", "-I" + toolkit + "/include", "testdata/headers.c"}
	targets, _ := filepath.Glob(toolkit + "/targets/*/include")
	for _, folder := range targets {
		args = append(args, "-I"+folder)
	}
	run(t, nil, args...)
}

func TestAProcessWithoutAGPUSeesNothingAndWritesNothing(t *testing.T) {
	t.Parallel()
	env, folder := observed(t)
	probe := filepath.Join(t.TempDir(), "probe")
	run(t, nil, "cc", "-D_GNU_SOURCE", "-Wall", "-Werror", "testdata/probe.c", "-ldl", "-o", probe)
	if got := run(t, env, probe); got != "1 1 1 1\n" {
		t.Errorf("the probe printed %q", got)
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		t.Errorf("it wrote %v", entries)
	}
}

func TestWithoutUndoesEnviron(t *testing.T) {
	t.Parallel()
	for _, env := range [][]string{{"A=1"}, {"A=1", "LD_PRELOAD=/a.so /b.so", "ASAN_OPTIONS=halt_on_error=1"}} {
		twice := Environ(Environ(env, "/x/"+libraryName, Settings{Run: "/r", Live: true}), "/y/"+libraryName, Settings{Run: "/s"})
		if got := Without(twice); !slices.Equal(got, env) || slices.Contains(twice, liveVariable+"=1") {
			t.Errorf("%q became %q, and then %q", env, twice, got)
		}
	}
}

// BenchmarkStart is the cost to a process that uses no GPU.
func BenchmarkStart(b *testing.B) {
	with, _ := observed(b)
	for name, env := range map[string][]string{"plain": os.Environ(), "observed": with} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b, env, "/bin/true")
			}
		})
	}
}
