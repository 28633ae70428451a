package recorded

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saved stores one command, and returns its file.
func saved(t *testing.T) (state, file string, c Command) {
	t.Helper()
	state, dir := t.TempDir(), t.TempDir()
	c = Command{
		Dir: dir, Args: []string{"nvcc", "-DA=\"caf\xe9\n\"", ""}, Env: []string{"PATH=/bin"},
		Source: filepath.Join(dir, "a.cu"), Output: filepath.Join(dir, "a.o"), Name: "jit/a.cu",
	}
	must(t, os.WriteFile(c.Source, nil, 0o600))
	must(t, Save(state, c))
	return state, c.Path(state), c
}

func wantCount(t *testing.T, state string, want int) {
	t.Helper()
	if got, _ := List(state); len(got) != want {
		t.Errorf("got %d commands, want %d: %q", len(got), want, got)
	}
}

func TestSaveKeepsTheLatestAndWritesOnlyChanges(t *testing.T) {
	state, file, c := saved(t)
	before, _ := os.Stat(file)
	must(t, Save(state, c))
	if after, _ := os.Stat(file); !os.SameFile(before, after) || after.Mode() != 0o600 {
		t.Errorf("rewritten, or not private: %v", after.Mode())
	}
	c.Args = append(c.Args, "-O2")
	must(t, Save(state, c))
	if got, notices := List(state); len(got) != 1 || !reflect.DeepEqual(encode(got[0]), encode(c)) || notices != nil {
		t.Errorf("got %q and %q", got, notices)
	}
	c.Output += "2"
	must(t, Save(state, c))
	wantCount(t, state, 2)
}

func TestMadeUpOutputsAreOneCommandForEachRecipe(t *testing.T) {
	state, _, c := saved(t)
	for i, flag := range []string{"-DA", "-DA", "-DB"} {
		c.Output = filepath.Join(c.Dir, strings.Repeat("x", i), "k.cubin")
		c.Args, c.Recipe = []string{"nvcc", flag, c.Source, "-o", c.Output}, []string{flag}
		must(t, Save(state, c))
	}
	wantCount(t, state, 3)
	if links, _ := os.ReadDir(linksFolder(state)); len(links) != 3 {
		t.Errorf("%d links for 3 commands", len(links))
	}
}

func TestRenewWritesOnlyANewRecipe(t *testing.T) {
	state, _, c := saved(t)
	for _, recipe := range []string{"a", "b", "a"} {
		c.Recipe = []string{recipe}
		must(t, Renew(state, c))
		other := c
		other.Output, other.Env = c.Output+"2", []string{"PATH=/usr/bin"}
		must(t, Renew(state, other))
		got, _ := List(state)
		if previous, _ := Previous(state, c); len(got) != 1 || !reflect.DeepEqual(encode(got[0]), encode(c)) || !reflect.DeepEqual(previous, c) {
			t.Errorf("recipe %s: listed %q, previous %q", recipe, got, previous)
		}
	}
}

func TestKeptCopiesAreSharedByTokensAndGoWithTheirCommands(t *testing.T) {
	state := t.TempDir()
	keep := func(text string) string {
		from := t.TempDir()
		must(t, os.WriteFile(filepath.Join(from, "k.cu"), []byte(text), 0o600))
		folder, err := Keep(state, from, []string{"k.cu"})
		must(t, err)
		return folder
	}
	folder, unused := keep("// 1\nint a;\n"), keep("// 1\nint b;\n")
	if again := keep("// 22\nint a;\n"); again != folder || unused == folder {
		t.Fatalf("kept in %s, %s and %s", folder, again, unused)
	}
	c := Command{Args: []string{"nvcc"}, Source: filepath.Join(folder, "k.cu")}
	must(t, Save(state, c))
	wantKept := func(want int) {
		t.Helper()
		wantCount(t, state, want)
		if left, _ := os.ReadDir(keptRoot(state)); len(left) != want {
			t.Errorf("%d copies, want %d", len(left), want)
		}
	}
	old := time.Now().Add(-maxKeptAge - time.Hour)
	must(t, errors.Join(os.Chtimes(folder, old, old), os.Chtimes(unused, old, old)))
	wantKept(1)
	must(t, os.Chtimes(c.Path(state), old, old))
	wantKept(0)
}

func TestCommandsAgeOut(t *testing.T) {
	state, file, c := saved(t)
	old := time.Now().Add(-maxAge - time.Hour)
	must(t, os.Chtimes(file, old, old))
	must(t, Save(state, c))
	wantCount(t, state, 1)
	must(t, os.Rename(c.Source, c.Source+"~"))
	wantCount(t, state, 0)
	must(t, os.Rename(c.Source+"~", c.Source))
	wantCount(t, state, 1)
	must(t, os.Chtimes(file, old, old))
	wantCount(t, state, 0)
	if _, err := os.Stat(file); err == nil {
		t.Error("the file is still there")
	}
}

func TestDamagedAndNewerFiles(t *testing.T) {
	state, file, c := saved(t)
	whole := encode(c)
	for size := range len(whole) - 1 {
		must(t, os.WriteFile(file, whole[:size], 0o600))
		wantCount(t, state, 0)
	}
	must(t, Save(state, c))
	wantCount(t, state, 1)

	const newer = header + "2\nanything"
	must(t, os.WriteFile(file, []byte(newer), 0o600))
	must(t, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)))
	_, notices := List(state)
	err := Save(state, c)
	if data, _ := os.ReadFile(file); string(data) != newer || err == nil || len(notices) != 1 {
		t.Errorf("file %q, error %v, notices %q", data, err, notices)
	}
}
