package proc

import (
	"bytes"
	"context"
	"io"
)

// Worker is a process that serves requests: what is written to the Worker is its standard input, and
// what is read is its standard output. Once the process has ended, writes fail and reads give io.EOF.
type Worker struct {
	io.Writer
	io.Reader
	kill func()

	done   chan struct{} // closed once the fields below are set
	exit   Exit
	err    error
	stderr bytes.Buffer
}

// StartWorker runs spec, whose streams it replaces, until Kill or the group's Close. Wait reports a failure to start.
// Nothing is buffered, so the caller must read all that the process prints, or kill it.
func (g *Group) StartWorker(spec Spec) *Worker {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	w := &Worker{Writer: requests, Reader: replies, done: make(chan struct{})}
	w.kill = func() {
		cancel()
		_ = replies.Close()
	}
	spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, &w.stderr
	go func() {
		defer close(w.done)
		defer cancel()
		w.exit, w.err = g.Run(ctx, spec)
		_, _ = stdin.Close(), stdout.Close()
	}()
	return w
}

// Kill ends the process and its descendants, and does not wait for that.
func (w *Worker) Kill() { w.kill() }

// Wait returns what Run did once the process has ended, and all of its standard error.
func (w *Worker) Wait() (exit Exit, stderr []byte, err error) {
	<-w.done
	return w.exit, w.stderr.Bytes(), w.err
}
