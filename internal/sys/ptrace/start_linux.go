//go:build amd64 || arm64

package ptrace

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/thread"
)

var callTable = sync.OnceValue(calls)

// Start is syscall.ForkExec for a process that is observed, with all that it starts.
func Start(path string, args []string, attr *syscall.ProcAttr, options Options) (*Process, error) {
	var pid int
	var err error
	thread.Disposable(func() { pid, err = startStopped(path, args, *attr, filter(callTable(), options.WritesOnly)) })
	if err != nil {
		return nil, err
	}
	if options.Niceness != 0 {
		_ = unix.Setpriority(unix.PRIO_PROCESS, pid, options.Niceness) // It then only competes harder.
	}
	p := &Process{Pid: pid, ended: make(chan Ending, 1)}
	attached := make(chan error)
	go func() {
		// Only the thread that attached may make ptrace requests.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		t := newTracer(attr.Dir, options)
		err := t.attach(pid, path)
		attached <- err
		if err == nil {
			t.follow(p)
		}
	}()
	if err := <-attached; err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		_, _ = wait(pid, nil, 0, nil)
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return p, nil
}

// startStopped starts a process under a filter, and stops it before its first instruction.
// Go cannot run code between fork and exec, so the child inherits the filter from this thread,
// which can open no file afterwards. That is also why the filter lets execve pass.
func startStopped(path string, args []string, attr syscall.ProcAttr, program []unix.SockFilter) (int, error) {
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if err == nil {
		whole := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
		if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&whole))); errno != 0 {
			err = errno
		}
	}
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	traced := *attr.Sys
	traced.Ptrace, attr.Sys = true, &traced
	pid, err := syscall.ForkExec(path, args, &attr)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	} else if err != nil {
		return 0, err
	}
	var status unix.WaitStatus
	if _, err := wait(pid, &status, 0, nil); err != nil || !status.Stopped() {
		return 0, fmt.Errorf("%s ended before it began", path)
	}
	return pid, request(unix.PTRACE_DETACH, pid, uintptr(unix.SIGSTOP))
}

func request(what, pid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(what), uintptr(pid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func wait(pid int, status *unix.WaitStatus, options int, usage *unix.Rusage) (int, error) {
	for {
		if got, err := unix.Wait4(pid, status, options, usage); !errors.Is(err, unix.EINTR) {
			return got, err
		}
	}
}
