package launcher

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// otherCaches are the wrappers that may answer without starting the compiler, so that no compile would be seen.
// Some builds, PyTorch's among them, put one in by themselves.
var otherCaches = []string{"ccache", "sccache", "buildcache"}

func isBehindOtherCache(args []string) bool {
	return len(args) > 1 && slices.Contains(otherCaches, filepath.Base(args[0])) && IsCompiler(args[1])
}

// launchPastOtherCache answers a GPU compile in the other cache's place. What would run unchanged, such as
// a compile of host code, still goes to that cache, and so does everything if it is told to take another compiler.
func launchPastOtherCache(cmd toolchain.Command, stdout, stderr io.Writer) (Ending, error) {
	program, _ := proc.LookPath(cmd.Args[0], cmd.Dir, cmd.Getenv("PATH"))
	if program == "" {
		return Ending{}, fmt.Errorf("cannot find the program %s; put it on PATH, or give its path", cmd.Args[0])
	}
	whole := toolchain.Command{Dir: cmd.Dir, Args: append([]string{program}, cmd.Args[1:]...), Env: WithoutCatcher(cmd.Env)}
	if cmd.Getenv("CCACHE_COMPILER")+cmd.Getenv("CCACHE_CC")+cmd.Getenv("CCACHE_PATH") == "" {
		inner := cmd
		inner.Args = cmd.Args[1:]
		if end, err := Launch(inner, stdout, stderr); err == nil && end.Unchanged == nil {
			return end, nil
		} else if err == nil {
			whole.Env = end.Unchanged.Env
		}
	}
	return Ending{Unchanged: &whole, Argv: cmd.Args}, nil
}
