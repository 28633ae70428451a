//go:build amd64 || arm64

package ptrace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// tracer follows one process tree, on one thread.
type tracer struct {
	Options
	Report
	// dir is the folder that the tree started in, as the caller spells it and as the kernel does.
	dir, realDir string
	// redirected holds the registers that each thread had before a path of its current call was replaced.
	redirected map[int]*registers
}

func newTracer(dir string, options Options) *tracer {
	t := &tracer{Options: options, Report: Report{Paths: map[string]Use{}}, dir: dir, redirected: map[int]*registers{}}
	t.Tap = cmp.Or(t.Tap, &Tap{})
	t.realDir, _ = filepath.EvalSymlinks(dir)
	return t
}

// attach takes over a stopped process, and lets it run.
func (t *tracer) attach(pid int, path string) error {
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL
	if err := request(unix.PTRACE_SEIZE, pid, options); err != nil {
		return err
	}
	t.noteExec(tracee(pid), path)
	t.Tap.mu.Lock()
	t.Tap.report = &t.Report
	t.Tap.mu.Unlock()
	return unix.Kill(pid, unix.SIGCONT)
}

// follow serves the tree's stops until its last process is gone.
func (t *tracer) follow(p *Process) {
	for {
		var status unix.WaitStatus
		var usage syscall.Rusage
		// These options match this thread's tracees, and none of kdev's ordinary children.
		pid, err := syscall.Wait4(-1, (*syscall.WaitStatus)(&status), unix.WCLONE|unix.WNOTHREAD, &usage)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			select {
			case p.ended <- Ending{Status: syscall.WaitStatus(syscall.SIGKILL), Report: Report{Partial: true}}:
			default: // As usual, the first process was seen to end.
			}
			return
		case status.Stopped():
			t.Tap.mu.Lock()
			t.resume(tracee(pid), status)
			t.Tap.mu.Unlock()
		case pid == p.Pid:
			p.ended <- Ending{syscall.WaitStatus(status), usage, t.Tap.Take()}
		}
	}
}

func (t *tracer) resume(thread tracee, status unix.WaitStatus) {
	const endOfCall = unix.SIGTRAP | 0x80
	how, signal := unix.PTRACE_CONT, syscall.Signal(0)
	switch event := int(status) >> 16; {
	case event == unix.PTRACE_EVENT_SECCOMP:
		if t.beginCall(thread) {
			how = unix.PTRACE_SYSCALL
		}
	case event == unix.PTRACE_EVENT_EXEC:
		t.noteExec(thread, t.absolute(thread, unix.AT_FDCWD, thread.execName()))
	case event != 0:
	case status.StopSignal() == endOfCall:
		t.endCall(thread)
	default:
		signal = status.StopSignal()
	}
	_ = request(how, int(thread), uintptr(signal)) // It may have been killed meanwhile.
}

// beginCall notes a call's paths, and reports whether it replaced any.
func (t *tracer) beginCall(thread tracee) (redirected bool) {
	var regs registers
	if message, _ := unix.PtraceGetEventMsg(int(thread)); message == foreignCall || unix.PtraceGetRegs(int(thread), &regs.PtraceRegs) != nil {
		t.Partial = t.Partial || message == foreignCall
		return false
	}
	c, before := callTable()[regs.number()], regs
	for i, arg := range c.paths {
		name, dir := thread.text(*regs.argument(arg.path)), int32(unix.AT_FDCWD)
		if name == "" { // The call is about a descriptor.
			continue
		}
		if arg.dir != noArg {
			dir = int32(*regs.argument(arg.dir))
		}
		path, use := t.absolute(thread, dir, name), useOf(c, thread, &regs)
		t.note(path, use)
		if t.Overlay == nil {
			continue
		}
		if copy := t.Overlay.redirect(path, use >= Written, c.effect != renames && c.effect != readsLink); copy != "" {
			// The space below the red zone is free until the call returns. Without it, a null path fails the call.
			const redZone = 128
			*regs.argument(arg.path), redirected = thread.place(regs.stack()-redZone-uint64(i)*unix.PathMax, copy), true
		}
	}
	if redirected {
		t.redirected[int(thread)] = &before
		_ = unix.PtraceSetRegs(int(thread), &regs.PtraceRegs) // It fails only if the thread was killed.
	}
	return redirected
}

func (t *tracer) endCall(thread tracee) {
	var regs registers
	if before := t.redirected[int(thread)]; before != nil && unix.PtraceGetRegs(int(thread), &regs.PtraceRegs) == nil {
		regs.restore(before)
		_ = unix.PtraceSetRegs(int(thread), &regs.PtraceRegs)
	}
	delete(t.redirected, int(thread))
}

// useOf is what a call means to do. note corrects it by what is at the path.
func useOf(c call, thread tracee, regs *registers) Use {
	switch c.effect {
	case probes:
		return Probed
	case readsLink:
		return Followed
	case changes, renames:
		return Written
	case opens:
	}
	var flags uint64
	if c.flags != noArg {
		flags = *regs.argument(c.flags)
	} else if how := thread.bytes(*regs.argument(2), 8); len(how) == 8 {
		flags = binary.NativeEndian.Uint64(how)
	}
	switch {
	case flags&unix.O_APPEND != 0 && flags&unix.O_TRUNC == 0 && flags&writeFlags != 0:
		return Appended
	case flags&writeFlags != 0:
		return Written
	case flags&unix.O_PATH != 0:
		return Probed
	}
	return Read
}

// note looks at the path while the process is stopped, so that the report tells what the process found.
func (t *tracer) note(path string, use Use) {
	var status unix.Stat_t
	switch {
	case t.Paths[path]&use != 0 || use >= Written || IsVirtual(path):
	case use == Followed:
		if unix.Lstat(path, &status) != nil {
			use = Missed
		} else if status.Mode&unix.S_IFMT != unix.S_IFLNK {
			return
		}
	case unix.Stat(path, &status) != nil:
		use = Missed
	case use == Read && status.Mode&unix.S_IFMT == unix.S_IFDIR:
		use = Listed
	}
	t.Paths[path] |= use
}

func (t *tracer) noteExec(thread tracee, path string) {
	started := Exec{Path: path, Dir: t.absolute(thread, unix.AT_FDCWD, "."), Args: thread.list("cmdline"), Env: thread.list("environ")}
	started.Executable, _ = os.Readlink(thread.file("exe"))
	t.Execs = append(t.Execs, started)
	t.note(path, Read)
	t.note(path, Followed)
	t.note(started.Executable, Read)
	if len(t.Execs) > 1 && len(started.Args) > 0 && started.Args[0] != path {
		t.noteSearch(thread, started)
	}
}

// noteSearch works out where a search of PATH looked in vain, since the filter lets execve pass.
func (t *tracer) noteSearch(thread tracee, started Exec) {
	var candidates []string
	for _, variable := range started.Env {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			for folder := range strings.SplitSeq(list, ":") {
				candidates = append(candidates, t.absolute(thread, unix.AT_FDCWD, cmp.Or(folder, ".")+"/"+filepath.Base(started.Path)))
			}
		}
	}
	if found := slices.Index(candidates, started.Path); found >= 0 {
		t.Paths[started.Path] |= Searched
		for _, candidate := range candidates[:found] {
			t.note(candidate, Probed)
		}
	}
}

// absolute resolves a path as a thread would from one of its descriptors, and drops each "." and doubled slash.
func (t *tracer) absolute(thread tracee, dir int32, path string) string {
	if !filepath.IsAbs(path) {
		from := thread.folder(dir)
		if from == t.realDir {
			from = t.dir
		}
		path = from + "/" + path
	}
	return "/" + strings.Join(slices.DeleteFunc(strings.Split(path, "/"), func(part string) bool { return part == "" || part == "." }), "/")
}
