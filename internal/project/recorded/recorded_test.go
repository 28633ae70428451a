package recorded

import (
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
	return state, filepath.Join(Folder(state), c.identity()+ending), c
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
	if after, _ := os.Stat(file); !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) || after.Mode() != 0o600 {
		t.Errorf("rewritten, or not private: %v", after.Mode())
	}
	c.Args = append(c.Args, "-O2")
	must(t, Save(state, c))
	if got, notices := List(state); !reflect.DeepEqual(got, []Command{c}) || notices != nil {
		t.Errorf("got %q and %q", got, notices)
	}
	c.Output += "2"
	must(t, Save(state, c))
	wantCount(t, state, 2)
}

func TestTemporaryOutputsAreOneCommandForEachVariant(t *testing.T) {
	state, _, c := saved(t)
	for i, flag := range []string{"-DA", "-DA", "-DB"} {
		c.Dir = filepath.Join(os.TempDir(), "jit"+strings.Repeat("x", i))
		c.Output = filepath.Join(c.Dir, "k.cubin")
		c.Args = []string{"nvcc", flag, c.Source, "-o", c.Output}
		must(t, Save(state, c))
	}
	wantCount(t, state, 3)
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
