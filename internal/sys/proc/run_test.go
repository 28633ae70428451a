package proc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const scriptVariable = "PROC_TEST_SCRIPT"

// With scriptVariable set, the test binary stands in for kdev running a compile.
func TestMain(m *testing.M) {
	if script := os.Getenv(scriptVariable); script != "" {
		g := NewGroup(Background)
		spec := shell(script, afterStart{g})
		spec.Stderr = os.Stdout
		_, _ = g.Run(context.Background(), spec)
		return
	}
	m.Run()
}

// afterStart passes output on once the group has finished starting the process.
type afterStart struct{ g *Group }

func (w afterStart) Write(p []byte) (int, error) {
	w.g.mu.Lock()
	defer w.g.mu.Unlock()
	return os.Stdout.Write(p)
}

func shell(script string, out io.Writer) Spec {
	return Spec{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Stdout: out, Stderr: out}
}

func newGroup(t testing.TB, priority Priority) *Group {
	g := NewGroup(priority)
	t.Cleanup(g.Close)
	return g
}

func output(t *testing.T, g *Group, script string) string {
	t.Helper()
	var out bytes.Buffer
	if exit, err := g.Run(t.Context(), shell(script, &out)); err != nil || !exit.OK() {
		t.Fatalf("%s: %+v, %v\n%s", script, exit, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// A lifeline is a pipe that reaches its end once every process holding it died.
type lifeline struct {
	r, w *os.File
}

func newLifeline(t *testing.T) lifeline {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	_ = r.SetDeadline(time.Now().Add(20 * time.Second))
	return lifeline{r, w}
}

func (l lifeline) awaitLine(t *testing.T) {
	t.Helper()
	if _, err := bufio.NewReader(l.r).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
}

func (l lifeline) awaitAllDead(t *testing.T) {
	t.Helper()
	_ = l.w.Close()
	if _, err := io.ReadAll(l.r); err != nil {
		t.Fatalf("a process survived: %v", err)
	}
}

func TestExit(t *testing.T) {
	g := newGroup(t, Foreground)
	for script, want := range map[string]struct {
		code   int
		killed bool
	}{
		"true":                     {0, false},
		"exit 1":                   {1, false},
		"exit 255":                 {255, false},
		"kill -9 $$":               {137, true},
		"sh -c 'kill -9 $$'; exit": {137, true},
	} {
		exit, err := g.Run(t.Context(), shell(script, nil))
		if err != nil || exit.Code != want.code || exit.Killed() != want.killed || exit.OK() != (want.code == 0) || exit.PeakMemory < 100<<10 {
			t.Errorf("%s: %+v, %v", script, exit, err)
		}
	}
}

func TestSpecReachesTheProcess(t *testing.T) {
	var stdout, stderr bytes.Buffer
	_, err := newGroup(t, Background).Run(t.Context(), Spec{
		Path: "/bin/sh", Args: []string{"alias", "-c", `read x; echo $0 $x $A; pwd >&2`},
		Dir: "/", Env: []string{"A=env"}, Stdin: strings.NewReader("input\n"), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil || stdout.String() != "alias input env\n" || stderr.String() != "/\n" {
		t.Fatalf("%q, %q, %v", &stdout, &stderr, err)
	}
}

func TestCannotStart(t *testing.T) {
	g := newGroup(t, Background)
	if _, err := g.Run(t.Context(), Spec{Path: "/no/such/nvcc", Stdout: io.Discard}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing program: %v", err)
	}
	g.Close()
	if _, err := g.Run(t.Context(), shell("true", nil)); !errors.Is(err, ErrClosed) {
		t.Errorf("closed group: %v", err)
	}
}

func TestCancelKillsDescendantsAndSparesOtherRuns(t *testing.T) {
	g := newGroup(t, Background)
	other, otherInput := newLifeline(t), newLifeline(t)
	otherExit := make(chan Exit)
	go func() {
		spec := shell("echo up; read x", other.w)
		spec.Stdin = otherInput.r
		exit, _ := g.Run(t.Context(), spec)
		otherExit <- exit
	}()
	other.awaitLine(t)

	life, outdated := newLifeline(t), errors.New("outdated")
	ctx, cancel := context.WithCancelCause(t.Context())
	result := make(chan error)
	go func() {
		_, err := g.Run(ctx, shell("(sleep 60 &); setsid sh -c 'echo up; sleep 60' & wait", life.w))
		result <- err
	}()
	life.awaitLine(t)
	cancel(outdated)
	if err := <-result; !errors.Is(err, outdated) {
		t.Fatalf("got %v", err)
	}
	life.awaitAllDead(t)

	_, _ = otherInput.w.WriteString("go on\n")
	if exit := <-otherExit; !exit.OK() {
		t.Errorf("the other run ended with %+v", exit)
	}
	if got := output(t, g, "echo again"); got != "again" {
		t.Errorf("a later run printed %q", got)
	}
}

func TestNothingSurvivesKillOfKdev(t *testing.T) {
	for _, script := range []string{
		"trap '' TERM HUP; (sleep 60 &); sleep 60 & echo up; wait",
		"exec timeout 60 sh -c 'sleep 60 & echo up; wait'",
	} {
		life := newLifeline(t)
		kdev := exec.Command(os.Args[0])
		kdev.Env, kdev.Stdout = append(os.Environ(), scriptVariable+"="+script), life.w
		if err := kdev.Start(); err != nil {
			t.Fatal(err)
		}
		life.awaitLine(t)
		_ = kdev.Process.Signal(syscall.SIGKILL)
		_ = kdev.Wait()
		life.awaitAllDead(t)
	}
}

type slowWriter struct{ n int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(lateOutputGrace + 50*time.Millisecond)
	w.n += len(p)
	return len(p), nil
}

func TestLeftoverProcessNeitherHangsRunNorCutsOutput(t *testing.T) {
	g, life := newGroup(t, Foreground), newLifeline(t)
	var out slowWriter
	spec := shell("sleep 600 & head -c 60000 /dev/zero", &out)
	spec.Stderr = life.w
	if exit, err := g.Run(t.Context(), spec); err != nil || !exit.OK() || out.n != 60000 {
		t.Fatalf("%d bytes, %+v, %v", out.n, exit, err)
	}
	g.Close()
	life.awaitAllDead(t)
}

func TestFailedWriterIsAnError(t *testing.T) {
	r, w := io.Pipe()
	_ = r.CloseWithError(syscall.ENOSPC)
	if _, err := newGroup(t, Foreground).Run(t.Context(), shell("echo code", w)); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
}

func TestBackgroundUntilHurried(t *testing.T) {
	g, own := newGroup(t, Background), ownNiceness()
	for range 20 {
		if got, want := output(t, g, "nice"), strconv.Itoa(min(19, own+backgroundNiceness)); got != want {
			t.Fatalf("background niceness %s, want %s", got, want)
		}
	}
	g.Boost()
	for range 20 {
		if got := output(t, g, "nice"); got != strconv.Itoa(own) {
			t.Fatalf("hurried niceness %s, want %d", got, own)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			_ = exec.Command("/bin/sh", "-c", ":").Run()
		}
	})
	b.Run("guarded", func(b *testing.B) {
		for b.Loop() {
			g := NewGroup(Foreground)
			_, _ = g.Run(b.Context(), shell(":", nil))
			g.Close()
		}
	})
}
