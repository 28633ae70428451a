package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/preload"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
)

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

// runRouted runs a command with its compiles going through the cache. Whatever kdev cannot set up, the command runs without.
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
	calls, ran := route.Close(status == 0), status != notFound && status != notRunnable
	if len(calls) > 0 || ran && !launched { // A command that did neither may have compiled out of kdev's sight.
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
	options.Project.Root = filesys.Real(root)
	if flags.capture != "" {
		options.Capture = func(name string) bool { return live.Matches(flags.capture, name) }
	}
	return live.Supervise(ctx, options)
}

// finish waits a little for the compiles that the last verdicts need, and for as long as captures take.
func finish(supervisor *live.Supervisor, captures, interrupted bool) {
	ctx, stop := untilInterrupted()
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
