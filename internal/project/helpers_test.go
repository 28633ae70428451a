package project

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/depgraph"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

const kernelText = "__global__ void k(float* x) { x[0] = 1; }\n"

type files map[string]string

// tree is a project on disk, with the state that a server would keep for it.
type tree struct {
	testing.TB
	Options
	*Project
}

func newTree(t testing.TB, content files) *tree {
	t.Helper()
	tr := &tree{TB: t, Options: Options{Root: filesys.Real(t.TempDir()), Env: append(os.Environ(), "KDEV_TRUST=1"), Graph: depgraph.New(), StateDir: t.TempDir()}}
	tr.write(content)
	return tr
}

func (t *tree) path(name string) string { return filepath.Join(t.Root, name) }

func (t *tree) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write returns the paths that a watcher would report. ROOT in a file stands for the tree's path.
func (t *tree) write(content files) (paths []string) {
	t.Helper()
	for name, text := range content {
		t.must(os.MkdirAll(filepath.Dir(t.path(name)), 0o755))
		t.must(os.WriteFile(t.path(name), []byte(strings.ReplaceAll(text, "ROOT", t.Root)), 0o755))
		paths = append(paths, t.path(name))
	}
	return paths
}

func (t *tree) run(args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = t.Root
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (t *tree) tryLoad() (err error) {
	if t.Config = nil; filesys.Exists(t.path(config.FileName)) {
		if t.Config, err = config.Load(t.path(config.FileName)); err != nil {
			return err
		}
	}
	t.Previous = t.Project
	t.Project, err = Load(t.Options)
	return err
}

func (t *tree) load() *tree {
	t.Helper()
	t.must(t.tryLoad())
	return t
}

// changed does what the server does with a batch, and reports whether it loaded again.
func (t *tree) changed(paths ...string) bool {
	t.Helper()
	t.Graph.Update(paths)
	reloads := t.Reloads(paths)
	if reloads {
		t.load()
	}
	return reloads
}

func (t *tree) save(name, text string) bool {
	t.Helper()
	return t.changed(t.write(files{name: text})...)
}

func (t *tree) same(what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func (t *tree) wantKernels(want ...string) {
	t.Helper()
	var names []string
	for _, k := range t.Kernels {
		names = append(names, k.Name)
	}
	t.same("kernels", names, want...)
}

func (t *tree) kernel(name string) *Kernel {
	t.Helper()
	if t.byName[name] == nil {
		t.wantKernels(name)
		t.FailNow()
	}
	return t.byName[name]
}

func (t *tree) wantOrigin(name string, want model.Origin) {
	t.Helper()
	if got := t.kernel(name).Origin; got != want {
		t.Errorf("%s is %s, want %s", name, got, want)
	}
}

func (t *tree) wantIncludes(name string, want ...string) {
	t.Helper()
	args := slices.Clone(t.kernel(name).Job.Command.Args)
	t.same(name, slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-I") }), want...)
}

func (t *tree) wantNotice(part string) {
	t.Helper()
	if !strings.Contains(strings.Join(slices.Concat(t.Notices, t.Doubts), "\n"), part) {
		t.Errorf("no notice has %q: %q", part, t.Notices)
	}
}

func (t *tree) commands() (lines []string) {
	for _, k := range t.Kernels {
		lines = append(lines, k.Name+": "+strings.Join(k.Job.Command.Args, " "))
	}
	return lines
}

// database has an entry for each command line, run in the root. The source is its last word.
func database(lines ...string) string {
	var entries []compdb.Entry
	for _, line := range lines {
		args := strings.Fields(line)
		entries = append(entries, compdb.Entry{Directory: "ROOT", File: args[len(args)-1], Arguments: args})
	}
	data, _ := json.MarshalIndent(entries, "", " ")
	return string(data)
}
