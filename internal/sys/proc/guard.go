package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// guardScript waits for its input to close, which the kernel does however kdev
// dies, and then kills its own process group. Each line of input names the
// current child, since wrappers such as timeout(1) lead a group of their own.
const guardScript = `trap '' HUP INT TERM
while read -r line; do child=$line; done
[ -z "$child" ] || kill -9 "-$child"
kill -9 0`

// A guard is a shell that leads a process group and takes it down with kdev.
// It is reaped only after kill, so until then the group's id is not reused.
type guard struct {
	shell *exec.Cmd
	input *os.File
	child int // 0 while idle
	dead  bool
}

func startGuard() (*guard, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	shell := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", guardScript, "kdev-guard"},
		Dir:         "/",
		Env:         []string{},
		Stdin:       r,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := shell.Start(); err != nil {
		_ = w.Close()
		return nil, fmt.Errorf("start the process guard: %w", err)
	}
	return &guard{shell: shell, input: w}, nil
}

func (g *guard) pgid() int { return g.shell.Process.Pid }

// watch tells the guard which child is running, or with 0 that none is.
func (g *guard) watch(child int) {
	g.child = child
	line := "\n"
	if child != 0 {
		line = strconv.Itoa(child) + line
	}
	if _, err := g.input.WriteString(line); err != nil {
		g.kill() // someone killed the shell, and nothing may run unguarded
	}
}

func (g *guard) kill() {
	if g.dead {
		return
	}
	g.dead = true
	if g.child != 0 {
		for _, pid := range family(g.child) {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	_ = syscall.Kill(-g.pgid(), syscall.SIGKILL)
	_ = g.input.Close()
	go func() { _ = g.shell.Wait() }()
}
