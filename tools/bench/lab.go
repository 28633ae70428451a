package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// lab is a scratch tree with caches of its own. A fault in its methods ends the experiment.
type lab struct {
	settings
	ctx           context.Context
	scratch, root string
	env           []string
	edits         int
}

type fault struct{ error }

func (*lab) must(err error) {
	if err != nil {
		panic(fault{err})
	}
}

func conduct(ctx context.Context, s settings, e experiment) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &lab{settings: s, ctx: ctx}
	if l.scratch, err = os.MkdirTemp("", "kdev-bench"); err != nil {
		return err
	}
	defer func() {
		_ = os.RemoveAll(l.scratch)
		switch r := recover().(type) {
		case fault:
			err = r
		case nil:
		default:
			panic(r)
		}
	}()
	l.root = filepath.Join(l.scratch, "tree")
	l.env = append(os.Environ(), "KDEV_CACHE_DIR="+l.scratch+"/cache", "CCACHE_DIR="+l.scratch+"/ccache", "HIP_PLATFORM=amd", "KDEV_TRUST=1")
	l.must(os.Mkdir(l.root, 0o700))
	switch {
	case e.shape == nil:
	case s.tree != "":
		tree, _ := filepath.Abs(s.tree)
		l.time("cp", "-a", tree+"/.", ".")
	default:
		l.write("kdev.toml", "")
		e.shape(l)
	}
	l.waitForStamps()
	e.run(l)
	return nil
}

// waitForStamps outwaits the seconds for which kdev and ccache distrust a new file's status.
func (*lab) waitForStamps() { time.Sleep(2500 * time.Millisecond) }

func (l *lab) write(name, text string) {
	path := filepath.Join(l.root, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.must(os.WriteFile(path, []byte(text), 0o600))
}

// editor returns a function that saves a file with a new last line. The format takes a number.
func (l *lab) editor(name, format string) (save func()) {
	text, err := os.ReadFile(filepath.Join(l.root, name))
	l.must(err)
	return func() {
		l.edits++
		l.write(name, string(text)+"\n"+fmt.Sprintf(format, l.edits)+"\n")
	}
}

const (
	newCode    = "__global__ void edited(int *x) { *x = %d; }"
	newComment = "// Note %d."
)

func (l *lab) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Cancel = l.root, l.env, func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// time runs a command that must succeed.
func (l *lab) time(args ...string) time.Duration {
	cmd, start := l.command(args...), time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		l.must(fmt.Errorf("%s: %w\n%s", workspace.Quote(args...), err, output[max(len(output)-2000, 0):]))
	}
	return time.Since(start)
}

func (l *lab) timer(args ...string) func() time.Duration {
	return func() time.Duration { return l.time(args...) }
}

func (l *lab) open() *workspace.Workspace {
	store, err := workspace.OpenStore(l.env)
	l.must(err)
	ws, err := workspace.Open(workspace.Options{Root: l.root, Store: store, Env: l.env})
	l.must(err)
	return ws
}

// pick returns the kernel to work on. Any language will do if none is given.
func (l *lab) pick(ws *workspace.Workspace, language lang.Language) *project.Kernel {
	for _, k := range ws.Project.Kernels {
		if (language == "" || k.Job.Language == language) && (l.kernel == "" || l.kernel == k.Source) {
			return k
		}
	}
	panic(fault{errors.New("the tree has no kernel that suits")})
}

// pickHeader returns the header to edit.
func (l *lab) pickHeader(ws *workspace.Workspace) string {
	k := l.pick(ws, "")
	if l.header != "" {
		return l.header
	}
	for _, edge := range ws.Graph.Edges(k.Name) {
		if edge.From == k.Job.Source && !filepath.IsAbs(ws.Show(edge.To)) {
			return ws.Show(edge.To)
		}
	}
	panic(fault{fmt.Errorf("%s includes no header of the tree; give -header", k.Source)})
}

// product is what a compile writes.
type product string

const (
	deviceCode product = "device code"
	object     product = "object"
)

// compile is a kernel's command.
func compile(k *project.Kernel, p product, output string) []string {
	args := slices.Concat(k.Job.Command.Args[:1], k.Job.Args, []string{"-o", output})
	if i := slices.Index(args, "-cubin"); i >= 0 && p == object {
		args[i] = "-c"
	}
	return args
}

// isolate makes a kernel the tree's only one.
func (l *lab) isolate(k *project.Kernel, p product) {
	var cmd string
	for _, arg := range compile(k, p, "{out}") {
		cmd += strconv.Quote(arg) + ", "
	}
	l.write("kdev.toml", fmt.Sprintf("import = []\nexclude = ['**']\n[[kernel]]\nsrc = [%q]\ncmd = [%s]\n", k.Source, cmd))
}
