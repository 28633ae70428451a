//go:build !quick

package gpubin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// fixtures holds what the tests compile, so that each command runs once. The tests are not parallel.
var fixtures string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "devcode-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fixtures = dir
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

// The commands that most tests share. Each builds several targets at once.
const (
	nvccTargets = "-gencode arch=compute_75,code=[compute_75,sm_80,sm_90,sm_120]"
	nvccFatbin  = "nvcc -fatbin " + nvccTargets + " k.cu -o out"
	hipcc       = "hipcc -nogpuinc -nogpulib -x hip --offload-arch=gfx90a --offload-arch=gfx1030"
	hipccBundle = hipcc + " --genco k.cu -o out"
	clangHIP    = "clang-19 -O2 -nogpuinc -nogpulib -x hip"
)

func testdata(t testing.TB, name string) string {
	t.Helper()
	return string(contents(t, filepath.Join("testdata", name)))
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// edit replaces text, given as pairs, that must be there.
func edit(t testing.TB, source string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(source, pair[0]) {
			t.Fatalf("the source has no %q", pair[0])
		}
		source = strings.Replace(source, pair[0], pair[1], 1)
	}
	return source
}

func kernels(t testing.TB, edits ...string) string {
	t.Helper()
	return edit(t, testdata(t, "kernels.cu"), edits...)
}

// build saves source as k.cu in a folder of its own, runs a script there, and returns the path of its file "out".
func build(t testing.TB, source, script string) string {
	t.Helper()
	dir := filepath.Join(fixtures, digest.OfFields(source, script).Short())
	out := filepath.Join(dir, "out")
	if _, err := os.Stat(out); err == nil {
		return out
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "k.cu"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-efc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HIP_PLATFORM=amd", "HCC_AMDGPU_TARGET=gfx90a")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return out
}

func mustRead(t testing.TB, path string) *Binary {
	t.Helper()
	b, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func compile(t testing.TB, source, script string) *Binary {
	t.Helper()
	return mustRead(t, build(t, source, script))
}

func function(t testing.TB, b *Binary, name, arch string) model.Function {
	t.Helper()
	i := slices.IndexFunc(b.Functions, func(f model.Function) bool { return ShortName(f) == name && f.Arch == arch })
	if i < 0 {
		t.Fatalf("no %s for %s among %v", name, arch, b.Functions)
	}
	return b.Functions[i]
}

// wantChanges checks, for every target, the names of the functions that are not the same.
func wantChanges(t *testing.T, before, after *Binary, want string) {
	t.Helper()
	changed := map[string][]string{}
	for _, d := range Compare(before, after) {
		changed[d.Arch] = append(changed[d.Arch], "")
		if d.Change != model.Same {
			changed[d.Arch] = append(changed[d.Arch], ShortName(d.Function))
		}
	}
	if len(changed) == 0 {
		t.Fatal("there are no functions")
	}
	for arch, names := range changed {
		slices.Sort(names)
		if got := strings.TrimSpace(strings.Join(names, " ")); got != want {
			t.Errorf("%s: changed %q, want %q", arch, got, want)
		}
	}
}

func wantSame(t *testing.T, before, after *Binary) {
	t.Helper()
	wantChanges(t, before, after, "")
	if before.Hash != after.Hash {
		t.Error("the hash of the whole binary changed")
	}
}

func wantChanged(t *testing.T, before, after *Binary, want string) {
	t.Helper()
	wantChanges(t, before, after, want)
	if before.Hash == after.Hash {
		t.Error("the hash of the whole binary stayed the same")
	}
}

func names(symbols []model.Symbol) string {
	var list []string
	for _, s := range symbols {
		list = append(list, s.Name)
	}
	return strings.Join(list, "; ")
}
