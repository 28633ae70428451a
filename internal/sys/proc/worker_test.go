package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestAWorkerAnswersUntilItEnds(t *testing.T) {
	group := NewGroup(Foreground)
	defer group.Close()
	w := group.StartWorker(Spec{Path: "/bin/sh", Args: []string{"sh", "-c", `read -r name; echo "hello $name"; echo tired >&2; exit 3`}})
	if _, err := fmt.Fprintln(w, "you"); err != nil {
		t.Fatal(err)
	}
	replies, _ := io.ReadAll(w)
	if exit, stderr, err := w.Wait(); string(replies) != "hello you\n" || exit.Code != 3 || string(stderr) != "tired\n" || err != nil {
		t.Errorf("got %q, then %+v, %q, %v", replies, exit, stderr, err)
	}
	if _, err := fmt.Fprintln(w, "again"); err == nil {
		t.Error("a worker that has ended took a request")
	}
}

func TestAWorkerIsKilledInTheMiddleOfAReply(t *testing.T) {
	group := NewGroup(Foreground)
	defer group.Close()
	w := group.StartWorker(Spec{Path: "/bin/sh", Args: []string{"sh", "-c", "yes"}})
	if _, err := bufio.NewReader(w).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	w.Kill()
	if _, _, err := w.Wait(); !errors.Is(err, context.Canceled) && !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
