package proc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/ptrace"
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
	exit, _, err := g.run(ctx, spec, g.startPlain)
	return exit, err
}

// Observe is Run, and reports what the process and its descendants did with the file system.
// Where the system does not allow that, the process runs unobserved, and the report is partial.
func (g *Group) Observe(ctx context.Context, spec Spec, options ptrace.Options) (Exit, ptrace.Report, error) {
	return g.run(ctx, spec, func(cmd *exec.Cmd) (*child, error) {
		started, err := g.startObserved(cmd, options)
		if errors.Is(err, ptrace.ErrUnavailable) {
			slog.Debug("running a program untraced", "program", cmd.Path, "error", err)
			return g.startPlain(cmd)
		}
		return started, err
	})
}

func (g *Group) run(ctx context.Context, spec Spec, start starter) (Exit, ptrace.Report, error) {
	if ctx.Err() != nil {
		return Exit{}, ptrace.Report{}, context.Cause(ctx)
	}
	streams, err := openStreams(spec)
	if err != nil {
		return Exit{}, ptrace.Report{}, err
	}
	started, guard, err := g.startGuarded(spec, streams, start)
	streams.closeChildEnds()
	if err != nil {
		_ = streams.finish(0)
		return Exit{}, ptrace.Report{}, err
	}
	stop := context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		guard.kill()
	})
	ending, waitErr := started.wait()
	cancelled := !stop()
	g.release(guard, cancelled)
	if cancelled {
		_ = streams.finish(0)
		return Exit{}, ptrace.Report{}, context.Cause(ctx)
	}
	return exitOf(ending), ending.Report, cmp.Or(waitErr, streams.finish(lateOutputGrace))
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

func (g *Group) startGuarded(spec Spec, streams *streams, start starter) (*child, *guard, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	guard, err := g.idleGuard()
	if err != nil {
		return nil, nil, err
	}
	for try := 0; ; try++ {
		started, err := start(&exec.Cmd{
			Path: spec.Path, Args: spec.Args, Dir: spec.Dir, Env: spec.Env,
			Stdin: streams.stdin, Stdout: streams.stdout, Stderr: streams.stderr,
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: guard.pgid()},
		})
		if err == nil {
			guard.watch(started.pid)
			return started, guard, nil
		}
		if !errors.Is(err, syscall.ETXTBSY) || try == busyRetries {
			return nil, nil, err
		}
		time.Sleep(busyPause)
	}
}

func exitOf(ending ptrace.Ending) Exit {
	exit := Exit{Code: ending.Status.ExitStatus(), PeakMemory: ending.Usage.Maxrss * maxRSSUnit}
	if ending.Status.Signaled() {
		exit.Signal = ending.Status.Signal()
		exit.Code = shellSignalBase + int(exit.Signal)
	}
	return exit
}
