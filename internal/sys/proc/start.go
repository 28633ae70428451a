package proc

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"

	"github.com/kdev-tools/kdev/internal/sys/ptrace"
)

// child is a process that has started.
type child struct {
	pid  int
	wait func() (ptrace.Ending, error)
}

// starter starts a command whose streams are files or nil. The group's lock is held.
type starter func(cmd *exec.Cmd) (*child, error)

func (g *Group) startPlain(cmd *exec.Cmd) (*child, error) {
	start := (*exec.Cmd).Start
	if g.priority == Background {
		start = startLow
	}
	if err := start(cmd); err != nil {
		return nil, err
	}
	return &child{cmd.Process.Pid, func() (ptrace.Ending, error) {
		ending := ptrace.Ending{Report: ptrace.Report{Partial: true}}
		err := cmd.Wait() // A status other than 0 is an error too.
		if cmd.ProcessState == nil {
			return ending, err
		}
		ending.Status, ending.Usage = cmd.ProcessState.Sys().(syscall.WaitStatus), *cmd.ProcessState.SysUsage().(*syscall.Rusage)
		return ending, nil
	}}, nil
}

func (g *Group) startObserved(cmd *exec.Cmd, options ptrace.Options) (*child, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = null.Close() }()
	stdin, _ := cmd.Stdin.(*os.File)
	stdout, _ := cmd.Stdout.(*os.File)
	stderr, _ := cmd.Stderr.(*os.File)
	attr := &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Environ(), Sys: cmd.SysProcAttr}
	for _, stream := range []*os.File{stdin, stdout, stderr} {
		attr.Files = append(attr.Files, cmp.Or(stream, null).Fd())
	}
	if g.priority == Background {
		options.Niceness = ownNiceness() + backgroundNiceness
	}
	started, err := ptrace.Start(cmd.Path, cmd.Args, attr, options)
	if err != nil {
		return nil, &os.PathError{Op: "fork/exec", Path: cmd.Path, Err: err}
	}
	return &child{started.Pid, func() (ptrace.Ending, error) { return started.Wait(), nil }}, nil
}
