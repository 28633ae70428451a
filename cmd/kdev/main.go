// Command kdev is a dev server for GPU kernels: it rebuilds what a save reaches, and says what that changed.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/live/observer"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
)

func main() { os.Exit(execute(os.Args)) }

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	notGood     exitStatus = 1
	wrongUsage  exitStatus = 2
	interrupted exitStatus = 128 + exitStatus(syscall.SIGINT)
)

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// usageError is a fault in what the user typed.
type usageError struct{ error }

// newRoot returns the command that serves, with all the others below it.
func newRoot(a *app) *cobra.Command {
	root := rootCommand(a)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(
		serveCommand(a), buildCommand(a), statusCommand(a), waitCommand(a), affectedCommand(a), logCommand(a),
		whyCommand(a), diffCommand(a), markCommand(a), auditCommand(a), runCommand(a), psCommand(a), timeCommand(a),
		ccCommand(), cacheCommand(a), initCommand(a), trustCommand(a), doctorCommand(a), lspCommand(a), nodeCommand(a), versionCommand(a),
	)
	return root
}

func execute(args []string) int {
	debuglog.Start()
	observer.Leave()
	if status, handled := child(args); handled {
		return status
	}
	if status, handled := launch(args); handled {
		return status
	}
	ctx, stop := untilInterrupted()
	defer stop()
	a := &app{env: launcher.WithoutCatcher(os.Environ()), stdout: os.Stdout, stderr: os.Stderr}
	a.colours = a.wantsColours()
	root := newRoot(a)
	understood := false // Cobra has no type for the errors of parsing, but runs no hook after one.
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	root.SetArgs(args[1:])
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, silent := errors.AsType[exitStatus](err); silent {
		return int(status)
	}
	if ctx.Err() != nil {
		return int(interrupted)
	}
	if !understood {
		err = usageError{fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())}
	}
	a.fail(err)
	return int(statusOf(err))
}

// untilInterrupted returns a context that ends with the next signal to stop.
func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func statusOf(err error) exitStatus {
	_, usage := errors.AsType[usageError](err)
	_, badConfig := errors.AsType[*config.Error](err)
	if usage || badConfig || query.IsUnknownName(err) {
		return wrongUsage
	}
	return notGood
}
