package cache

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

// childDirVar is set in a test that another has started as a process.
const childDirVar = "KDEV_TEST_CHILD_DIR"

type child struct {
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

// startChild runs the current test again in a new process, where childStore returns s.
func startChild(t *testing.T, s *Store) *child {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childDirVar+"="+s.Dir(), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	c := &child{cmd: cmd, input: must(cmd.StdinPipe()), output: bufio.NewReader(must(cmd.StdoutPipe()))}
	check(t, cmd.Start())
	t.Cleanup(c.kill)
	return c
}

func childStore() *Store {
	if dir := os.Getenv(childDirVar); dir != "" {
		return must(Open(dir))
	}
	return nil
}

func awaitParent() { _, _ = io.Copy(io.Discard, os.Stdin) }

func (c *child) line() string { return strings.TrimSpace(must(c.output.ReadString('\n'))) }

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// finish lets the child past awaitParent and returns the rest of its output.
func (c *child) finish(t *testing.T) string {
	t.Helper()
	_ = c.input.Close()
	output := string(must(io.ReadAll(c.output)))
	if err := c.cmd.Wait(); err != nil {
		t.Fatalf("child: %v\n%s", err, output)
	}
	return output
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}

func newStore(t testing.TB) *Store { return must(Open(filepath.Join(t.TempDir(), "my cäche"))) }

func keyOf(name string) Key { return Key(digest.OfFields(name)) }

// resultSize is what build takes on disk: one block for the entry and one for its blob.
const resultSize = 2 * 4096

// artifact is incompressible content that depends only on name.
func artifact(name string) []byte {
	data := make([]byte, 3000)
	_, _ = rand.NewChaCha8(keyOf(name)).Read(data)
	return data
}

func build(t testing.TB, s *Store, name string) Blob {
	t.Helper()
	b, err := s.PutBlob(artifact(name), ".cubin")
	check(t, err)
	check(t, s.Put(Result, keyOf(name), Entry{Data: []byte(name), Blobs: []Blob{b}}))
	return b
}

func resultRef(name string) Ref { return Ref{Result, keyOf(name)} }

// whole lists the one-letter results that are stored with their blobs, marking no use.
func whole(s *Store) string {
	var names string
	for name := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		if s.hasWhole(resultRef(name)) {
			names += name
		}
	}
	return names
}

func buildAll(t testing.TB, s *Store, names string) {
	t.Helper()
	for name := range strings.SplitSeq(names, "") {
		build(t, s, name)
	}
}

func overwrite(t *testing.T, path string, data []byte) {
	t.Helper()
	check(t, remove(path))
	check(t, os.MkdirAll(filepath.Dir(path), dirMode))
	check(t, os.WriteFile(path, data, fileMode))
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
}

func cause(err error) Damage {
	if damaged, ok := errors.AsType[*DamagedError](err); ok {
		return damaged.Cause
	}
	return ""
}

func walk(t *testing.T, dir string, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
