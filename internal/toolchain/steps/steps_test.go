package steps

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

func newRunner(t *testing.T) Runner {
	group := proc.NewGroup(proc.Foreground)
	t.Cleanup(group.Close)
	return Runner{BuildEnv: toolchain.BuildEnv{Scratch: t.TempDir(), Group: group}, Dir: t.TempDir(), Env: os.Environ()}
}

func TestEndlessTextIsRefused(t *testing.T) {
	_, _, err := newRunner(t).start(t.Context(), []string{"yes"}, &bounded{limit: 1 << 20, grown: func([]byte) {}}, &capped{}, ptrace.Options{})
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestALogIsCutAtItsLimit(t *testing.T) {
	out, err := newRunner(t).Run(t.Context(), []string{"head", "-c", "68000000", "/dev/zero"})
	if err != nil || !out.Exit.OK() || string(out.Stdout[toolchain.MaxLog:]) != "\nkdev: the log is cut here, at its limit of 64 MiB\n" {
		t.Errorf("got %d bytes, %v", len(out.Stdout), err)
	}
}

func TestStepsOverlapButReportInOrder(t *testing.T) {
	runner := newRunner(t)
	step := func(script string, after ...int) Step {
		return Step{After: after, Run: func(ctx context.Context) (*toolchain.Outcome, error) {
			return runner.Run(ctx, []string{"sh", "-c", script})
		}}
	}
	// Opening a pipe waits for its other end, so the two must run at once.
	out, err := All(t.Context(), 2, []Step{
		step("mkfifo pipe"), step("cat pipe; echo first", 0), step("echo second; : > pipe; exit 3", 0), step("echo never", 2),
	})
	if err != nil || out.Exit.Code != 3 || string(out.Stdout) != "first\nsecond\n" {
		t.Errorf("got %+v, %v", out, err)
	}
}
