// Package steps runs the programs that make up one compile, side by side where they allow it,
// and gives the output and status that running them in order would have given.
package steps

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Runner starts programs for one compile.
type Runner struct {
	toolchain.BuildEnv
	Dir string
	Env []string
}

// For returns the runner that starts programs as a job's command would.
func For(job *toolchain.Job, build toolchain.BuildEnv) Runner {
	return Runner{BuildEnv: build, Dir: job.Command.Dir, Env: job.Command.Env}
}

// With returns the runner with further variables, each as NAME=VALUE.
func (r Runner) With(variables ...string) Runner {
	r.Env = environ.With(r.Env, variables...)
	return r
}

// Run runs one program, and streams what it prints. A full disk afterwards is an error,
// since ptxas, cicc and fatbinary exit 0 over a file that they could not finish.
func (r Runner) Run(ctx context.Context, args []string) (*toolchain.Outcome, error) {
	stdout, stderr := &capped{live: r.Live}, &capped{live: r.Live}
	exit, run, err := r.start(ctx, args, stdout, stderr, ptrace.Options{})
	if err == nil {
		err = filesys.CheckRoom(r.Scratch)
	}
	return &toolchain.Outcome{Exit: exit, Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), Run: run}, err
}

// Capture runs one program whose standard output is data, and not for people.
func (r Runner) Capture(ctx context.Context, args []string) (*toolchain.Outcome, error) {
	return r.capture(ctx, args, func([]byte) {}, ptrace.Options{})
}

// Follow is Capture for a preprocessor, and calls grown with the output so far whenever there is more.
// That output tells what was read, so only writes are observed.
func (r Runner) Follow(ctx context.Context, args []string, grown func(text []byte)) (*toolchain.Outcome, error) {
	return r.capture(ctx, args, grown, ptrace.Options{WritesOnly: true})
}

func (r Runner) capture(ctx context.Context, args []string, grown func(text []byte), options ptrace.Options) (*toolchain.Outcome, error) {
	stdout, stderr := &bounded{limit: maxText, grown: grown}, &capped{}
	exit, run, err := r.start(ctx, args, stdout, stderr, options)
	return &toolchain.Outcome{Exit: exit, Stdout: stdout.text.Bytes(), Stderr: stderr.Bytes(), Run: run}, err
}

// maxText stops includes or macros that multiply without end. CUTLASS kernels preprocess to tens of megabytes.
const maxText = 256 << 20

// bounded refuses what goes past its limit, which ends the program that writes it.
type bounded struct {
	text  bytes.Buffer
	limit int
	grown func(text []byte)
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > b.limit {
		return 0, fmt.Errorf("the source preprocesses to more than kdev's limit of %d MiB; do its includes or macros multiply?", b.limit>>20)
	}
	b.text.Write(p)
	b.grown(b.text.Bytes())
	return len(p), nil
}

func (r Runner) start(ctx context.Context, args []string, stdout, stderr io.Writer, options ptrace.Options) (proc.Exit, ptrace.Report, error) {
	path, _ := proc.LookPath(args[0], r.Dir, environ.Get(r.Env, "PATH"))
	if path == "" {
		return proc.Exit{}, ptrace.Report{}, fmt.Errorf("cannot find %s, which the compiler needs", args[0])
	}
	options.Overlay = r.Overlay
	exit, run, err := r.Group.Observe(ctx, proc.Spec{Path: path, Args: args, Dir: r.Dir, Env: r.Env, Stdout: stdout, Stderr: stderr}, options)
	slog.Debug("ran a step", "args", args, "exit", exit.Code, "error", err, "traced", !run.Partial)
	if err == nil && r.Observed != nil {
		r.Observed(run)
	}
	return exit, run, err
}

// capped keeps the start of a log, where the first error is.
type capped struct {
	data []byte
	live io.Writer
	full bool
}

func (c *capped) Bytes() []byte { return c.data }

func (c *capped) Write(p []byte) (int, error) {
	n := len(p)
	if c.full {
		return n, nil
	}
	if room := toolchain.MaxLog - len(c.data); n > room {
		c.full = true
		p = fmt.Appendf(p[:room:room], "\nkdev: the log is cut here, at its limit of %d MiB\n", toolchain.MaxLog>>20)
	}
	c.data = append(c.data, p...)
	if c.live != nil {
		_, _ = c.live.Write(p) // A lost live view must not fail the compile.
	}
	return n, nil
}

// Step is one part of a compile.
type Step struct {
	After []int // the earlier steps that must have succeeded
	Run   func(ctx context.Context) (*toolchain.Outcome, error)
}

// Done is a step that has already run.
func Done(outcome *toolchain.Outcome) Step {
	return Step{Run: func(context.Context) (*toolchain.Outcome, error) { return outcome, nil }}
}

// All runs steps, at most parallel at a time, and joins their output up to the first that fails.
func All(ctx context.Context, parallel int, steps []Step) (*toolchain.Outcome, error) {
	type ending struct {
		done    chan struct{}
		outcome *toolchain.Outcome
		err     error
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := make(chan struct{}, max(parallel, 1))
	endings := make([]ending, len(steps))
	for i := range endings {
		endings[i].done = make(chan struct{})
	}
	for i, step := range steps {
		running.Go(func() {
			defer close(endings[i].done)
			for _, earlier := range step.After {
				<-endings[earlier].done
				if endings[earlier].err != nil || !endings[earlier].outcome.Exit.OK() {
					endings[i].err = context.Canceled // Never reported: the earlier failure comes first.
					return
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			endings[i].outcome, endings[i].err = step.Run(ctx)
		})
	}
	joined := &toolchain.Outcome{}
	for i := range endings {
		<-endings[i].done
		if endings[i].err != nil {
			return nil, endings[i].err
		}
		next, peak := endings[i].outcome, joined.Exit.PeakMemory
		joined.Exit, joined.InputsChanged = next.Exit, joined.InputsChanged || next.InputsChanged
		joined.Exit.PeakMemory = max(peak, next.Exit.PeakMemory)
		joined.Stdout, joined.Stderr = append(joined.Stdout, next.Stdout...), append(joined.Stderr, next.Stderr...)
		if !next.Exit.OK() {
			break
		}
	}
	return joined, nil
}

// Before lists the steps before step n.
func Before(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}
