package proc

import (
	"errors"
	"io"
	"os"
	"reflect"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// lateOutputGrace lets a filter that the child left behind finish writing.
	// A daemon that keeps the pipe open delays Run by no more than this.
	lateOutputGrace = 200 * time.Millisecond
	// pipeCapacity is the most that Linux lets an ordinary user's pipe hold.
	pipeCapacity = 1 << 20
)

// streams connects a child to the spec's reader and writers. os/exec could, but
// it either waits for every grandchild or, with WaitDelay, drops the output
// that a slow writer has not taken yet.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	childEnds      []*os.File
	ourEnds        []*os.File
	copies         errgroup.Group
}

func openStreams(spec Spec) (*streams, error) {
	s := &streams{}
	var inErr, outErr, errErr error
	s.stdin, inErr = s.feed(spec.Stdin)
	s.stdout, outErr = s.collect(spec.Stdout)
	if reflect.ValueOf(spec.Stderr).Comparable() && spec.Stderr == spec.Stdout {
		s.stderr = s.stdout
	} else {
		s.stderr, errErr = s.collect(spec.Stderr)
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.closeChildEnds()
		_ = s.finish(0)
		return nil, err
	}
	return s, nil
}

func (s *streams) feed(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.ourEnds = append(s.childEnds, r), append(s.ourEnds, w)
	go func() {
		_, _ = io.Copy(w, from) // a child need not read all its input
		_ = w.Close()
	}()
	return r, nil
}

func (s *streams) collect(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.ourEnds = append(s.childEnds, w), append(s.ourEnds, r)
	s.copies.Go(func() error {
		defer func() { _ = r.Close() }()
		_, err := io.Copy(to, r)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return drain(to, r)
		}
		return err
	})
	return w, nil
}

// drain copies what the pipe holds now, without waiting for more.
func drain(to io.Writer, pipe *os.File) error {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return err
	}
	held, n := make([]byte, pipeCapacity), 0
	if err := conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), held) }); err != nil || n <= 0 {
		return err
	}
	_, err = to.Write(held[:n])
	return err
}

func (s *streams) closeChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

// finish delivers all that the child wrote, and what others write within grace.
func (s *streams) finish(grace time.Duration) error {
	for _, end := range s.ourEnds {
		_ = end.SetDeadline(time.Now().Add(grace))
	}
	return s.copies.Wait()
}
