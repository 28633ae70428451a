package gpu

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// toolTimeout allows for nvidia-smi waking eight GPUs that have no persistence
// daemon. With a broken driver it never returns.
const toolTimeout = 15 * time.Second

type environ []string

func environment(env []string) environ {
	if env == nil {
		return os.Environ()
	}
	return env
}

func (e environ) lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (e environ) get(name string) string {
	value, _ := e.lookup(name)
	return value
}

func (e environ) find(tool string) string {
	found, _ := proc.LookPath(tool, "/", e.get("PATH"))
	return found
}

// run returns what a program prints on stdout.
func (e environ) run(ctx context.Context, timeout time.Duration, args ...string) (string, proc.Exit, error) {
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
func (e environ) ask(ctx context.Context, args ...string) (string, error) {
	out, exit, err := e.run(ctx, toolTimeout, args...)
	if err == nil && !exit.OK() {
		err = fmt.Errorf("%s exited with status %d", args[0], exit.Code)
	}
	return out, err
}
