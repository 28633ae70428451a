package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/preload"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

func init() { commands = append(commands, runCommand) }

// runFlags say what `kdev run` does with a program's launches.
type runFlags struct {
	live, unobserved bool
	capture          string // a pattern; "" for no captures
}

func runCommand(a *app) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [--live] [--capture[=PATTERN]] [--no-observe] -- COMMAND [ARG...]",
		Short: "Run a program or a build: cache its GPU compiles, see what it launches, and swap edits in",
		Long: "Run a program or a build with its GPU compiles going through `kdev cc`. kdev sees which functions it launches,\n" +
			"and says if it runs old code. The exit code is the command's.",
		Example:               "  kdev run -- make\n  kdev run --live -- python train.py\n  kdev run --capture='softmax*' -- ./bench",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, malformed := path.Match(flags.capture, "")
			switch {
			case len(args) == 0:
				return usageError{errors.New("run needs a command, as in `kdev run -- make`")}
			case flags.unobserved && (flags.live || flags.capture != ""):
				return usageError{errors.New("--live and --capture need the observer; leave out --no-observe")}
			case malformed != nil || cmd.Flags().Changed("capture") && flags.capture == "":
				return usageError{fmt.Errorf("--capture takes a function's name or a glob such as 'softmax*', not %q", flags.capture)}
			}
			return a.runRouted(cmd.Context(), args, flags)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&flags.live, "live", false, "swap each edit into the running program, where that is safe")
	cmd.Flags().StringVar(&flags.capture, "capture", "", "store a launch of each function that matches `PATTERN`, for kdev time")
	cmd.Flags().Lookup("capture").NoOptDefVal = "*"
	cmd.Flags().BoolVar(&flags.unobserved, "no-observe", false, "load nothing into the program")
	return cmd
}

func (a *app) runRouted(ctx context.Context, args []string, flags runFlags) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	limit := int64(live.DefaultLimit)
	if text := a.getenv(live.LimitVariable); text != "" && flags.capture != "" {
		if limit, err = cache.ParseSize(text); err != nil || limit == 0 {
			return usageError{fmt.Errorf("%s takes a size such as 4G, not %q", live.LimitVariable, text)}
		}
	}
	cmd := toolchain.Command{Dir: dir, Args: args, Env: a.env}
	route, err := launcher.OpenRoute(cmd, !flags.unobserved)
	if err != nil {
		a.warnf("kdev: warning: running the command without the cache, and unobserved: %s\n", printable(err.Error()))
		return a.runToEnd(cmd)
	}
	cmd.Env = route.Env
	var supervisor *live.Supervisor
	if !flags.unobserved {
		if supervisor, err = a.supervise(ctx, cmd.Getenv("KDEV_ROOT"), flags, limit); err == nil {
			cmd.Env = supervisor.Environ(cmd.Env)
		} else if !errors.Is(err, preload.ErrUnsupported) || flags.live || flags.capture != "" {
			a.warnf("kdev: note: the command runs unobserved, with no swaps or captures: %s\n", printable(err.Error()))
		}
	}
	status := a.runToEnd(cmd)
	recorded := triton.Summary(cmd.Env)
	a.warnf("%s", recorded)
	launched := recorded != "" || supervisor != nil && supervisor.SawGPU()
	if calls := route.Close(status == 0); len(calls) > 0 || status != notFound && status != notRunnable && !launched {
		a.warnf("%s", launcher.Summarize(calls, route.Blind))
	}
	if supervisor != nil {
		finish(supervisor, flags.capture != "", ctx.Err() != nil)
	}
	return status
}

func (a *app) supervise(ctx context.Context, root string, flags runFlags, limit int64) (*live.Supervisor, error) {
	if err := a.locate(); err != nil {
		return nil, err
	}
	options := live.Options{
		Project: a.options, Live: flags.live, CaptureLimit: limit,
		Say: func(line string) { a.warnf("kdev: %s\n", printable(line)) },
	}
	if options.Project.Root = filesys.Real(root); flags.capture != "" {
		options.Capture = func(name string) bool { return live.Matches(flags.capture, name) }
	}
	return live.Supervise(ctx, options)
}

// finish waits a little for the compiles that the last verdicts need, and for as long as captures take.
func finish(supervisor *live.Supervisor, captures, interrupted bool) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	patience := 15 * time.Second
	if interrupted {
		patience = 2 * time.Second
	}
	if !captures {
		ctx, stop = context.WithTimeout(ctx, patience)
		defer stop()
	}
	supervisor.Finish(ctx)
}

// runToEnd runs a command on kdev's own streams, and gives the status that a shell would.
func (a *app) runToEnd(cmd toolchain.Command) exitStatus {
	program, _ := proc.LookPath(cmd.Args[0], cmd.Dir, cmd.Getenv("PATH"))
	if program == "" {
		a.warnf("kdev: cannot find the program %s\n", printable(cmd.Args[0]))
		return notFound
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)
	child := &exec.Cmd{Path: program, Args: cmd.Args, Env: cmd.Env, Stdin: os.Stdin, Stdout: a.stdout, Stderr: a.stderr}
	if err := child.Start(); err != nil {
		a.warnf("kdev: %s\n", printable(err.Error()))
		return notRunnable
	}
	go func() {
		for s := range signals {
			// The terminal sends its keys' signals to the child as well, and a second one would cut its clean-up short.
			if typed := s == os.Interrupt || s == syscall.SIGQUIT; !typed || !inForeground() {
				_ = child.Process.Signal(s)
			}
		}
	}()
	_ = child.Wait() // The status says it all.
	if wait, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + exitStatus(wait.Signal())
	}
	return exitStatus(child.ProcessState.ExitCode())
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
