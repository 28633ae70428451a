package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

var sanitizers = []string{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}

// padding is text that is worth a checkpoint.
func padding() string {
	return strings.Repeat(strings.Repeat("x", 999)+"\n", (minPrefix+2*margin)/1000)
}

// memos is a toolchain.Memo whose entries hold until it is cleared.
type memos map[digest.Sum][]byte

func (m memos) Recall(key digest.Sum) ([]byte, bool)                  { return m[key], m[key] != nil }
func (m memos) Remember(key digest.Sum, data []byte, _ ptrace.Report) { m[key] = data }

// bench is a pool, and the front end of testdata.
type bench struct {
	*testing.T
	pool       *Pool
	dir, front string
	key        string
	began      time.Time
	memos      memos
	free       atomic.Int64
	runs       int
}

func newBench(t *testing.T) *bench {
	t.Helper()
	store, err := cache.Open(filepath.Join(t.TempDir(), "a cache: é"))
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{T: t, pool: NewPool(store), dir: filesys.Real(t.TempDir()), front: filepath.Join(t.TempDir(), "front"), memos: memos{}}
	b.free.Store(1 << 40)
	b.pool.freeMemory = func() (int64, bool) { return b.free.Load(), true }
	t.Cleanup(b.pool.Close)
	library, err := buildLibrary(store)
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"-Wall", "-Wextra", "-Werror", "-pthread", "testdata/front.c", "-o", b.front},
		append([]string{"c/stop.c", "-o", library}, stopLibrary.Flags...), // The pool then finds this one.
	} {
		if out, err := exec.Command("cc", append(args, sanitizers...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return b
}

// run returns nil if the pool leaves the step to its caller. Any other outcome must be that of an ordinary run.
func (b *bench) run(ctx context.Context, headers, rest string) *toolchain.Outcome {
	b.Helper()
	b.runs++
	scratch, stem, group := b.TempDir(), fmt.Sprintf("stem%03d", b.runs), proc.NewGroup(proc.Foreground)
	defer group.Close()
	source, output := scratch+"/"+stem+".in", scratch+"/out/"+stem+".out"
	step := Step{
		Key: digest.OfFields(b.key), Args: []string{"/bin/sh", "-c", "exec " + b.front + " " + source + " " + output}, Stem: stem, Spelling: []string{output},
		Source: source, Text: []byte(headers + rest), Headers: len(headers), Spares: b.began,
	}
	runner := steps.Runner{
		BuildEnv: toolchain.BuildEnv{Scratch: scratch, Output: output, Group: group, Live: io.Discard, Memo: b.memos, Observed: func(ptrace.Report) {}},
		Dir:      b.dir, Env: []string{"ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"},
	}
	if err := cmp.Or(os.Mkdir(filepath.Dir(output), 0o700), os.WriteFile(source, step.Text, 0o600)); err != nil {
		b.Fatal(err)
	}
	describe := func(out *toolchain.Outcome) string {
		text, _ := os.ReadFile(output)
		_ = os.Remove(output)
		return fmt.Sprintf("exit %d, stdout %q, stderr %q, output %q", out.Exit.Code, out.Stdout, out.Stderr, text)
	}
	step.Dir, step.Env = runner.Dir, runner.Env
	out := b.pool.Run(ctx, runner.BuildEnv, step)
	if out == nil {
		return nil
	}
	got := describe(out)
	plain, err := runner.Run(ctx, step.Args)
	if err != nil {
		b.Fatal(err)
	} else if want := describe(plain); got != want {
		b.Errorf("after %q, a fork gave\n%s\nand an ordinary run\n%s", rest, got, want)
	}
	return out
}

// pids lists the stopped processes.
func (b *bench) pids() (pids []int64) {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	for _, c := range b.pool.kept {
		if c.process != nil {
			pids = append(pids, c.pid)
		}
	}
	return pids
}

// served runs a step that must come from a fork, and returns the process that made that.
func (b *bench) served(headers, rest string) int64 {
	b.Helper()
	if b.run(b.Context(), headers, rest) == nil {
		b.Fatalf("%q was not run", rest)
	}
	pids := b.pids()
	return pids[len(pids)-1]
}

func isGone(pid int64) bool { return !filesys.Exists(fmt.Sprint("/proc/", pid)) }

func TestForksGiveWhatOrdinaryRunsGive(t *testing.T) {
	t.Parallel()
	b, headers := newBench(t), "warn early\nnote\nread early.txt\n"+padding()
	first := b.served(headers, "a long first body\n")
	for _, rest := range []string{"b\n", "warn late\nsize\n", "warn again\nfail\n", ""} {
		if b.served(headers, rest) != first {
			t.Errorf("%q got a new process", rest)
		}
	}
	if used := b.run(t.Context(), headers, "read late.txt\n").Run.Paths; used[b.dir+"/early.txt"] == 0 || used[b.dir+"/late.txt"] == 0 || used[b.front] == 0 {
		t.Errorf("the report has only %v", used)
	}
	if b.pool.Close(); !isGone(first) {
		t.Error("the process outlived its pool")
	}
}

func TestWhatEndsACheckpoint(t *testing.T) {
	t.Parallel()
	b, headers := newBench(t), padding()
	last := b.served(headers, "")
	for _, c := range []struct {
		name   string
		change func()
	}{
		{"an edit in the prefix", func() { headers = "y" + headers[1:] }},
		{"a change of what it used", func() { clear(b.memos) }},
		{"a new working folder", func() { _, _ = os.Rename(b.dir, b.dir+".old"), os.Mkdir(b.dir, 0o700) }},
		{"a fork that is killed", func() { b.run(t.Context(), headers, "die\n") }},
		{"a fork that writes in the project", func() {
			if b.run(t.Context(), headers, "write stray\n") != nil || b.run(t.Context(), headers, "") != nil {
				t.Error("the same prefix was tried again")
			}
			headers = "z" + headers[1:]
		}},
		{"headers twice as long", func() { headers += padding() + padding(); b.served(headers, "") }},
		{"a lack of memory", func() {
			for b.free.Store(1); !isGone(last); {
				time.Sleep(10 * time.Millisecond)
			}
			if b.run(t.Context(), headers, "") != nil {
				t.Error("a process was started with no memory free")
			}
			b.free.Store(1 << 40)
		}},
	} {
		c.change()
		next := b.served(headers, "")
		if next == last || !isGone(last) {
			t.Errorf("the process survived %s", c.name)
		}
		last = next
	}
	if filesys.Exists(b.dir + "/stray") {
		t.Error("a fork wrote in the project")
	}
}

func TestAnEditedHeaderMovesTheCheckpointAboveIt(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	edit := func(text string) int64 { return b.served(padding()+text+padding(), "") }
	if first, second, third := edit("a\n"), edit("b\n"), edit("c\n"); first == second || second != third {
		t.Errorf("the processes were %d, %d and %d", first, second, third)
	}
}

func TestAProcessThatForksCannotCopyIsRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for _, line := range []string{"thread", "hold " + b.front, "write stray", "fail"} {
		if b.run(t.Context(), line+"\n"+padding(), "") != nil || len(b.pids()) > 0 {
			t.Errorf("%q was forked", line)
		}
	}
	if b.run(t.Context(), "short\n", "") != nil {
		t.Error("a short input was forked")
	}
	wrapper := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\n"+b.front+" \"$@\"\necho more >> \"$2\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if b.front = wrapper; b.run(t.Context(), padding(), "") != nil {
		t.Error("a compiler inside a wrapper was forked")
	}
}

func TestCancellingEndsOnlyTheFork(t *testing.T) {
	t.Parallel()
	b, headers := newBench(t), padding()
	first := b.served(headers, "fail\n")
	ctx, cancel := context.WithCancel(t.Context())
	go func(output string, cancel func()) {
		defer cancel()
		for !filesys.Exists(output) && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
	}(b.pool.kept[0].Dir+"/out/stem001.out", cancel)
	if b.run(ctx, headers, "hang\n") != nil || b.served(headers, "") != first {
		t.Error("the cancelled step had an outcome, or cost the checkpoint")
	}
	if ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond); b.run(ctx, "hang\n"+headers, "") != nil || len(b.pids()) > 0 {
		t.Error("a process that hangs in its prefix was kept")
	}
	cancel()
}

func TestThePoolIsBounded(t *testing.T) {
	t.Parallel()
	b, headers := newBench(t), padding()
	b.began = time.Now()
	for i := range maxKept {
		b.key = fmt.Sprint(i)
		b.served(headers, "")
	}
	oldest := b.pids()[0]
	if b.key = "more"; b.run(t.Context(), headers, "") != nil {
		t.Error("a step took the place of another of its compile")
	}
	b.began = time.Now()
	if b.served(headers, ""); len(b.pids()) != maxKept || !isGone(oldest) {
		t.Errorf("the processes are %v, and the oldest was %d", b.pids(), oldest)
	}
}
