package launcher

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// cheapHIP compiles a kernel in a tenth of nvcc's time.
const (
	cheapHIP  = "clang++-15 -nogpuinc -nogpulib --offload-arch=gfx90a"
	hipKernel = "#include \"c.h\"\nextern \"C\" __attribute__((global)) void k(int *o) { *o = V; }\n"
	deviceHIP = cheapHIP + " --cuda-device-only -c"
)

type files map[string]string

// tree is a project with a cache of its own.
type tree struct {
	*testing.T
	root  string
	env   []string
	store *cache.Store
}

func newTree(t *testing.T, content files) *tree {
	t.Helper()
	t.Parallel()
	home := filesys.Real(t.TempDir())
	tr := &tree{T: t, root: filepath.Join(home, "the projéct")}
	tr.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KDEV_CACHE_DIR=" + filepath.Join(home, "cache"), "HIP_PLATFORM=amd", "KDEV_TRUST=1"}
	var err error
	tr.store, err = workspace.OpenStore(tr.env)
	tr.must(err)
	tr.write(files{"kdev.toml": "", "c.h": "#define V 1\n", "k.hip": hipKernel})
	tr.write(content)
	return tr
}

func (tr *tree) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

func (tr *tree) path(name string) string { return toolchain.Command{Dir: tr.root}.Abs(name) }

func (tr *tree) write(content files) {
	tr.Helper()
	for name, text := range content {
		tr.must(os.MkdirAll(filepath.Dir(tr.path(name)), 0o700))
		// A child forked meanwhile would hold a script open, and keep it from running.
		syscall.ForkLock.RLock()
		err := os.WriteFile(tr.path(name), []byte(text), 0o700)
		syscall.ForkLock.RUnlock()
		tr.must(err)
	}
}

func (tr *tree) read(name string) string {
	tr.Helper()
	data, err := os.ReadFile(tr.path(name))
	tr.must(err)
	return string(data)
}

func (tr *tree) command(line string) toolchain.Command {
	return toolchain.Command{Dir: tr.root, Args: toolchain.SplitOptions(line), Env: tr.env}
}

// ending is what a caller sees of a command.
type ending struct {
	status         int
	stdout, stderr string
}

func (tr *tree) run(cmd toolchain.Command) ending {
	tr.Helper()
	var stdout, stderr bytes.Buffer
	child := exec.Command(cmd.Args[0], cmd.Args[1:]...)
	child.Dir, child.Env, child.Stdout, child.Stderr = cmd.Dir, cmd.Env, &stdout, &stderr
	if err := child.Run(); !errors.As(err, new(*exec.ExitError)) {
		tr.must(err)
	}
	return ending{child.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// launch does what the kdev command does, and also returns what the launcher told of it.
func (tr *tree) launch(cmd toolchain.Command) (ending, Call) {
	tr.Helper()
	calls := filepath.Join(filepath.Dir(tr.root), "calls")
	tr.must(os.WriteFile(calls, nil, 0o600))
	cmd.Env = setenv(cmd.Env, callsVariable, calls)
	var stdout, stderr bytes.Buffer
	end, err := Launch(cmd, &stdout, &stderr)
	tr.must(err)
	call := append(readCalls(calls), Call{})[0]
	if end.Unchanged == nil {
		return ending{end.Status, stdout.String(), stderr.String()}, call
	}
	if stdout.Len()+stderr.Len() > 0 || strings.Join(end.Unchanged.Args[1:], "\n") != strings.Join(cmd.Args[1:], "\n") {
		tr.Errorf("printed %q and %q, then ran %q", &stdout, &stderr, end.Unchanged.Args)
	}
	return tr.run(*end.Unchanged), call
}

// want launches a command that must succeed. how is its outcome, or the reason for running it unchanged.
func (tr *tree) want(how string, cmd toolchain.Command) {
	tr.Helper()
	end, call := tr.launch(cmd)
	if end.status != 0 || string(call.Outcome) != how && (call.Outcome != "" || call.Reason != how) {
		tr.Fatalf("%q: got %+v and %+v, want %s", cmd.Args, call, end, how)
	}
}

func (tr *tree) stateDir() string { return workspace.StateDir(tr.store, tr.root) }

func (tr *tree) recorded() []recorded.Command {
	commands, _ := recorded.List(tr.stateDir())
	return commands
}

// stamps tells whether anything that a server watches in the project's state was written.
func (tr *tree) stamps() string {
	var all strings.Builder
	tr.must(filepath.Walk(tr.stateDir(), func(path string, info fs.FileInfo, err error) error {
		if recorded.IsCommand(path) { // A hit renews its date. Rewriting it would change its folder's.
			all.WriteString(path + "\n")
		} else if err == nil {
			all.WriteString(path + " " + info.ModTime().String() + "\n")
		}
		return err
	}))
	return all.String()
}
