package launcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// runChecked runs a job's command unchanged, and fails it if its output may not be whole.
// On a full disk, ptxas and fatbinary exit 0 over a file that they could not finish. A job whose
// output kdev could not have written either is left to the caller.
func runChecked(job *toolchain.Job, unchanged Ending, stdout, stderr io.Writer) Ending {
	if whyUncached(job) != "" {
		return unchanged
	}
	cmd, group := job.Command, proc.NewGroup(proc.Foreground)
	defer group.Close()
	exit, err := group.Run(context.Background(), proc.Spec{Path: cmd.Args[0], Args: unchanged.Argv, Dir: cmd.Dir, Env: cmd.Env, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return unchanged // Starting it again gives the error.
	}
	info, err := os.Stat(job.Output)
	if !exit.OK() || err != nil {
		return Ending{Status: exit.Code}
	}
	if err = filesys.CheckRoom(filepath.Dir(job.Output)); err == nil && info.Size() == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		_ = os.Remove(job.Output) // Or the next build would take it for done.
		_, _ = fmt.Fprintf(stderr, "kdev: error: the compiler could not finish %s: %v; free some space, and build again\n", job.OutputArg, err)
		return Ending{Status: 1}
	}
	return Ending{}
}
