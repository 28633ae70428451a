package gpu

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// toolTimeout allows for nvidia-smi waking eight GPUs that have no persistence
// daemon. With a broken driver it never returns.
const toolTimeout = 15 * time.Second

// toolEnv is the environment in which tools are found and run.
type toolEnv []string

func environment(env []string) toolEnv {
	if env == nil {
		return os.Environ()
	}
	return env
}

func (e toolEnv) find(tool string) string {
	found, _ := proc.LookPath(tool, "/", environ.Get(e, "PATH"))
	return found
}

// run returns what a program prints on stdout.
func (e toolEnv) run(ctx context.Context, timeout time.Duration, args ...string) (string, proc.Exit, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s gave no answer in %v", args[0], timeout))
	defer cancel()
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	var out bytes.Buffer
	exit, err := group.Run(ctx, proc.Spec{Path: args[0], Args: args, Env: e, Stdout: &out})
	return out.String(), exit, err
}

// ask runs a detecting tool. What it printed comes back even if it failed:
// nvidia-smi still lists the good GPUs when one is broken.
func (e toolEnv) ask(ctx context.Context, args ...string) (string, error) {
	out, exit, err := e.run(ctx, toolTimeout, args...)
	if err == nil && !exit.OK() {
		err = fmt.Errorf("%s exited with status %d", args[0], exit.Code)
	}
	return out, err
}
