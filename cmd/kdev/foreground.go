package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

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

// inForeground reports whether this process gets the signals of its terminal's keys.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
