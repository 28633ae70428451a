package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Spec describes one process.
type Spec struct {
	Path           string   // not searched for: see LookPath
	Args           []string // with argv[0]
	Dir            string
	Env            []string // nil means kdev's own
	Stdin          io.Reader
	Stdout, Stderr io.Writer // one writer for both gets the output in order
}

// Exit says how a process ended.
type Exit struct {
	Code       int            // 128 plus the signal, if a signal ended it
	Signal     syscall.Signal // 0 if it exited by itself
	PeakMemory int64          // resident bytes of it or its largest descendant
}

const (
	shellSignalBase = 128
	lastSignal      = 64
)

// OK reports whether the process succeeded.
func (e Exit) OK() bool { return e.Code == 0 && e.Signal == 0 }

// Killed reports whether a signal ended the process, or one that it ran as a
// shell does.
func (e Exit) Killed() bool {
	return e.Signal != 0 || e.Code > shellSignalBase && e.Code <= shellSignalBase+lastSignal
}

// Run runs a process to its end. It returns an error only if the process could
// not start, ctx ended (the error is then its cause), or one of the spec's
// writers failed. Ending ctx kills the process and its descendants.
func (g *Group) Run(ctx context.Context, spec Spec) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	streams, err := openStreams(spec)
	if err != nil {
		return Exit{}, err
	}
	cmd, guard, err := g.start(spec, streams)
	streams.closeChildEnds()
	if err != nil {
		_ = streams.finish(0)
		return Exit{}, err
	}
	stop := context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		guard.kill()
	})
	waitErr := cmd.Wait()
	cancelled := !stop()
	g.release(guard, cancelled)
	if cancelled {
		_ = streams.finish(0)
		return Exit{}, context.Cause(ctx)
	}
	err = streams.finish(lateOutputGrace)
	if cmd.ProcessState == nil {
		return Exit{}, waitErr
	}
	return exitOf(cmd.ProcessState), err
}

func (g *Group) release(guard *guard, cancelled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	guard.watch(0)
	if cancelled {
		guard.kill()
	}
}

// A program that was just written is busy while any concurrent fork still holds
// the writer's descriptor, which lasts only until that fork's exec.
const (
	busyRetries = 20
	busyPause   = 5 * time.Millisecond
)

func (g *Group) start(spec Spec, streams *streams) (*exec.Cmd, *guard, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	guard, err := g.idleGuard()
	if err != nil {
		return nil, nil, err
	}
	for try := 0; ; try++ {
		cmd := &exec.Cmd{
			Path: spec.Path, Args: spec.Args, Dir: spec.Dir, Env: spec.Env,
			Stdin: streams.stdin, Stdout: streams.stdout, Stderr: streams.stderr,
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: guard.pgid()},
		}
		if g.priority == Background {
			err = startLow(cmd)
		} else {
			err = cmd.Start()
		}
		if err == nil {
			guard.watch(cmd.Process.Pid)
			return cmd, guard, nil
		}
		if !errors.Is(err, syscall.ETXTBSY) || try == busyRetries {
			return nil, nil, err
		}
		time.Sleep(busyPause)
	}
}

func exitOf(state *os.ProcessState) Exit {
	exit := Exit{Code: state.ExitCode()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Signal = status.Signal()
		exit.Code = shellSignalBase + int(exit.Signal)
	}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		exit.PeakMemory = usage.Maxrss * maxRSSUnit
	}
	return exit
}
