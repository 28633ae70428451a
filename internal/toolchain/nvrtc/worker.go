package nvrtc

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// unit is a job as NVRTC takes it.
type unit struct {
	*toolchain.Job
	name    string // the source, as the command spells it
	options []string
}

func unitOf(job *toolchain.Job) unit {
	last := len(job.Args) - 1
	return unit{Job: job, name: job.Args[last], options: job.Args[:last:last]}
}

const byteOrderMark = "\xef\xbb\xbf"

// read returns the source as text: a byte-order mark belongs to the file, and NVRTC would refuse it.
func (u unit) read() ([]byte, error) {
	source, err := os.ReadFile(u.Source)
	return bytes.TrimPrefix(source, []byte(byteOrderMark)), err
}

// worker is a process that has NVRTC loaded. It takes one call at a time.
type worker struct {
	*proc.Worker
	dir      string // for its listings and its precompiled header
	requests *gob.Encoder
	replies  *gob.Decoder
}

// startWorker starts a worker that lives until it is killed or its group is closed.
func startWorker(u unit, group *proc.Group, dir string, env ...string) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := group.StartWorker(proc.Spec{
		Path: self, Args: []string{self, WorkerCommand, u.Program}, Dir: u.Command.Dir,
		Env: slices.Concat(u.Command.Env, env, []string{"GOTRACEBACK=none"}),
	})
	return &worker{Worker: process, dir: dir, requests: gob.NewEncoder(process), replies: gob.NewDecoder(process)}, nil
}

// crash is a worker that ended in the middle of a call.
type crash struct {
	exit    proc.Exit
	printed []byte
}

func (c *crash) Error() string {
	cause, _, _ := bytes.Cut(bytes.TrimSpace(c.printed), []byte("\n"))
	return fmt.Sprintf("the NVRTC worker ended with status %d %s", c.exit.Code, cause)
}

// run is one finished call of the compiler.
type run struct {
	reply
	listing []byte
}

// call compiles source, with the unit's options and more. Ending ctx kills the worker.
func (w *worker) call(ctx context.Context, u unit, source []byte, more ...string) (*run, error) {
	defer context.AfterFunc(ctx, w.Kill)()
	var r run
	err := w.requests.Encode(request{Name: u.name, Source: source, Options: slices.Concat(u.options, more)})
	if err == nil {
		err = w.replies.Decode(&r.reply)
	}
	if err != nil {
		failure := w.failure()
		return nil, errors.Join(context.Cause(ctx), failure)
	}
	r.listing, _ = os.ReadFile(w.listingFile()) // There is none unless it was asked for.
	_ = os.Remove(w.listingFile())
	return &r, nil
}

// failure waits for the worker to end, and says why it did.
func (w *worker) failure() error {
	exit, printed, err := w.Wait()
	if err != nil {
		return err
	}
	return &crash{exit, printed}
}

func (w *worker) listingFile() string { return filepath.Join(w.dir, "listing") }

// listed is the option that makes a call write a listing.
func (w *worker) listed() string { return "-Xcudafe=--list=" + w.listingFile() }

// preprocess makes a listing and nothing else.
func (w *worker) preprocess(ctx context.Context, u unit, source []byte) ([]byte, error) {
	r, err := w.call(ctx, u, source, w.listed(), "-Xcudafe=-E", "-Xcudafe=--output="+filepath.Join(w.dir, "unused.ii"))
	if err != nil {
		return nil, err
	}
	return r.listing, nil
}
