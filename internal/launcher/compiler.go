package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// launchedVariable lists the programs that enclosing launchers have handed a command to. A launcher
// that finds it set is inside a compile, such as hipcc's, which is cached and recorded as a whole.
const launchedVariable = "KDEV_LAUNCHED"

// IsCompiler reports whether a program's name is that of a compiler which kdev knows.
func IsCompiler(program string) bool {
	_, known := families.Of(program)
	return known
}

// resolve returns the command as the real compiler is to get it.
func resolve(cmd toolchain.Command) (toolchain.Command, error) {
	if path := cmd.Getenv("PATH"); strings.Contains(path, shimsName) {
		cmd.Env = setenv(cmd.Env, "PATH", joinList(slices.DeleteFunc(filepath.SplitList(path), isShimFolder)))
	}
	launched := filepath.SplitList(cmd.Getenv(launchedVariable))
	program := findCompiler(cmd, launched)
	if program == "" {
		return cmd, fmt.Errorf("cannot find the compiler %s; put it on PATH, or give its path", cmd.Args[0])
	}
	cmd.Args = append([]string{program}, cmd.Args[1:]...)
	if IsCompiler(program) {
		cmd.Env = setenv(WithoutCatcher(cmd.Env), launchedVariable, joinList(append(launched, program)))
	}
	return cmd, nil
}

// findCompiler passes over kdev's own links. On PATH it also passes over the programs in launched:
// one that calls back, as a wrapper script or another cache's link does, would go round for ever.
func findCompiler(cmd toolchain.Command, launched []string) string {
	name := cmd.Args[0]
	if strings.Contains(name, "/") {
		if program, _ := proc.LookPath(unshim(name), cmd.Dir, ""); program == "" || !isKdev(program) {
			return program
		}
	}
	for folder := range strings.SplitSeq(cmd.Getenv("PATH"), ":") {
		program, _ := proc.LookPath(filepath.Base(name), cmd.Dir, folder)
		if program != "" && !slices.Contains(launched, program) && !isKdev(program) {
			return program
		}
	}
	return ""
}

// isKdev reports whether a compiler's name stands for this very program.
func isKdev(program string) bool {
	path, _ := os.Executable()
	self, errSelf := os.Stat(path)
	other, errOther := os.Stat(program)
	return errSelf == nil && errOther == nil && os.SameFile(self, other) && IsCompiler(program)
}

func joinList(paths []string) string { return strings.Join(paths, ":") }

// setenv returns a copy of env with one value for name: programs disagree on which of two counts.
func setenv(env []string, name, value string) []string {
	others := lists.Without(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(others, name+"="+value)
}
