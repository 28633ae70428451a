package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func init() { commands = append(commands, runCommand) }

func runCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run -- COMMAND [ARG...]",
		Short:   "Run a build or a program with its GPU compiles going through the cache",
		Long:    "Run a build or a program with its GPU compiles going through `kdev cc`, then say what became of them.\nThe exit code is the command's.",
		Example: "  kdev run -- make\n  kdev run -- python train.py",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError{errors.New("run needs a command, as in `kdev run -- make`")}
			}
			return a.runRouted(args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (a *app) runRouted(args []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	cmd := toolchain.Command{Dir: dir, Args: args, Env: a.env}
	route, err := launcher.OpenRoute(cmd)
	if err != nil {
		a.warnf("kdev: warning: running the command without the cache: %s\n", printable(err.Error()))
		return a.runToEnd(cmd)
	}
	cmd.Env = route.Env
	status := a.runToEnd(cmd)
	if calls := route.Close(); len(calls) > 0 || status != notFound && status != notRunnable {
		a.warnf("%s", launcher.Summarize(calls))
	}
	return status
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
