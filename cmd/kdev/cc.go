package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kdev-tools/kdev/internal/launcher"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// The statuses with which a shell says that it could not start a program.
const (
	notRunnable exitStatus = 126
	notFound    exitStatus = 127
)

// ccCommand only gives help: launch takes every call that names a compiler.
func ccCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cc COMPILER [ARG...]",
		Short: "Run a compiler through the cache",
		Long: "Run a compiler through the cache, and record the command for the server to replay after each save.\n" +
			"Files, messages and exit code are the compiler's. A link to kdev that is named as the compiler does the same.",
		Example: "  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER='kdev;cc'\n  make NVCC='kdev cc nvcc'",
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("cc needs a compiler, as in `kdev cc nvcc -c a.cu`")}
		},
	}
}

// launch runs a compiler if that is what args ask for. It comes before all else, as a build pays for it on every file.
func launch(args []string) (status int, handled bool) {
	if !launcher.IsCompiler(args[0]) {
		if len(args) < 3 || args[1] != "cc" {
			return 0, false
		}
		if args = args[2:]; args[0] == "--" && len(args) > 1 {
			args = args[1:]
		}
		if strings.HasPrefix(args[0], "-") {
			return 0, false
		}
	}
	status, err := compile(args)
	if err != nil {
		_, _ = fmt.Fprintf(os.Stderr, "kdev: %s\n", printable(err.Error()))
	}
	return status, true
}

// compile does not return if the command runs unchanged: the compiler takes this process's place.
func compile(args []string) (int, error) {
	// Unlike os.Getwd, this names a folder one way, whatever links led to it.
	dir, err := syscall.Getwd()
	if err != nil {
		return int(notRunnable), fmt.Errorf("cannot find the current folder: %w", err)
	}
	end, err := launcher.Launch(toolchain.Command{Dir: dir, Args: args, Env: os.Environ()}, os.Stdout, os.Stderr)
	if err != nil {
		return int(notFound), err
	}
	if cmd := end.Unchanged; cmd != nil {
		return int(notRunnable), fmt.Errorf("cannot run %s: %w", cmd.Args[0], syscall.Exec(cmd.Args[0], end.Argv, cmd.Env))
	}
	return end.Status, nil
}
