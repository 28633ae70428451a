package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	// defaultSilence is many pulses: the node is gone, or its job is suspended.
	defaultSilence = 30 * time.Second
	// farewell is how long srun has to withdraw a job before it is killed.
	farewell = 5 * time.Second
)

// job is the side of a remote compile that stays at home.
type job struct {
	Cluster
	req     engine.Request
	started func(where string)

	where   string
	lent    cache.Key // the result that the node was given
	fetched bool      // it came from the shared cache
}

// run returns once the command has ended.
func (j *job) run(ctx context.Context, o *order) (*delivery, error) {
	runtime.LockOSThread() // See jobAttributes.
	defer runtime.UnlockOSThread()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd, err := j.command(ctx)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	said, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		_ = stdout.Close()
		ended <- err
	}()
	to := &sender{to: stdin}
	go to.send(message{Order: o}) // A pending job reads nothing.
	d, err := j.converse(ctx, cancel, bufio.NewReader(said), to)
	if err != nil && !errors.Is(err, io.EOF) {
		cancel(err)
	}
	// Left alone, srun gives a finished job back by itself. A signal would have it count as cancelled.
	defer time.AfterFunc(farewell, func() { cancel(nil) }).Stop()
	_ = stdin.Close()
	_, _ = io.Copy(io.Discard, said)
	exit := <-ended
	switch {
	case d != nil:
		return d, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, j.lost(exit, stderr.String())
}

// command does not go through package proc, whose SIGKILL would leave the job in Slurm's queue.
func (j *job) command(ctx context.Context) (*exec.Cmd, error) {
	program, _ := proc.LookPath(j.Exec[0], j.Dir, toolchain.Command{Env: j.Env}.Getenv("PATH"))
	if program == "" {
		return nil, fmt.Errorf("%s is not installed", j.Exec[0])
	}
	cmd := exec.CommandContext(ctx, program, slices.Concat(j.Exec[1:], []string{j.Kdev, NodeCommand})...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = j.Dir, withoutCredentials(j.Env), farewell
	cmd.SysProcAttr = jobAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd, nil
}

func (j *job) converse(ctx context.Context, cancel context.CancelCauseFunc, from *bufio.Reader, to *sender) (*delivery, error) {
	hello, err := receive(from)
	if err != nil {
		return nil, err
	}
	j.where = "node " + hello.Host
	j.started(j.where)
	silence := cmp.Or(j.Silence, defaultSilence)
	watchdog := time.AfterFunc(silence, func() { cancel(errors.New(j.where + " fell silent")) })
	defer watchdog.Stop()
	for {
		m, err := receive(from)
		watchdog.Reset(silence)
		switch {
		case err != nil:
			return nil, err
		case m.Result != nil:
			return m.Result, nil
		case m.Host != "":
			return nil, fmt.Errorf("%s starts more than one task; add --ntasks=1 to exec in kdev.toml", j.Exec[0])
		case m.Ask != nil:
			to.send(message{Reply: j.lend(ctx, *m.Ask)})
		case j.req.Live != nil:
			_, _ = j.req.Live.Write(m.Log) // A lost live view must not fail the compile.
		}
	}
}

// lend finds an entry for the node, here or in the shared cache.
func (j *job) lend(ctx context.Context, ref cache.Ref) *parcel {
	p, err := pack(j.Store, ref)
	if err != nil && j.req.Shared != nil {
		if entry, found := j.req.Shared.Fetch(ctx, ref.Kind, ref.Key); found && j.Store.Put(ref.Kind, ref.Key, entry) == nil {
			p, err = pack(j.Store, ref)
			j.fetched = j.fetched || ref.Kind == cache.Result
		}
	}
	if err == nil && ref.Kind == cache.Result {
		j.lent = ref.Key
	}
	return &p
}

// lost words a job that ended without a delivery.
func (j *job) lost(exit error, stderr string) error {
	why := "it printed nothing"
	if exit != nil {
		why = exit.Error()
	}
	// srun reports its progress there too, and the cause comes before its consequences.
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error") }); i >= 0 {
		lines = lines[:i+1]
	}
	why = cmp.Or(strings.TrimSpace(lines[len(lines)-1]), why)
	if j.where != "" {
		return fmt.Errorf("the job on %s was lost (%s)", j.where, why)
	}
	return fmt.Errorf("%s started no job (%s)", j.Exec[0], why)
}
