package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

var killPoints = flag.Int("kills", 6, "how often the stress test kills kdev")

// rig is a project whose two kernels embed a tag from one header. Its host compiler is a wrapper
// that hangs while ../hang exists.
type rig struct {
	testing.TB
	root, cache string
	env         []string
}

func newRig(t testing.TB) *rig {
	home := t.TempDir()
	r := &rig{TB: t, root: filepath.Join(home, "project"), cache: filepath.Join(home, "cache")}
	r.env = append(os.Environ(), "KDEV_CACHE_DIR="+r.cache, "KDEV_ARCH=sm_90", "KDEV_TRUST=1", "GORACE=atexit_sleep_ms=0", "PATH="+home+"/bin:"+os.Getenv("PATH"))
	r.write("kdev.toml", "[[kernel]]\nsrc = ['*.cu']\nflags = ['-D__CUDA_RUNTIME_H__']\npublish = 'out/{stem}.cubin'\n")
	for _, name := range []string{"a", "b"} {
		r.write(name+".cu", "#include \"tag.h\"\n__attribute__((device)) char tag[] = TAG;\n__attribute__((global)) void "+name+"(char *o) { *o = tag[*o]; }\n")
	}
	r.write("../bin/gcc", "#!/bin/sh\ncase \"$*\" in *.cu*) [ ! -e ../hang ] || { : > ../hung; sleep 600; } ;; esac\nPATH=${PATH#*:} exec gcc \"$@\"\n")
	r.tag(0)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.root, name)
	r.check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.check(os.WriteFile(path, []byte(text), 0o700))
}

func tagText(n int) string { return fmt.Sprintf("<tag %d>", n) }

func (r *rig) tag(n int) { r.write("tag.h", fmt.Sprintf("#define TAG %q\n", tagText(n))) }

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "kdev", args...)
	cmd.Dir, cmd.Env = r.root, r.env
	return cmd
}

// ask runs a command that prints the kernels' states.
func (r *rig) ask(args ...string) []*model.Kernel {
	out, _ := r.command(append(args, "--json")...).Output() // It exits 1 unless all are fresh.
	var status model.Status
	if json.Unmarshal(out, &status) != nil || len(status.Kernels) != 2 {
		r.Errorf("kdev %s printed %s", args, out)
	}
	return status.Kernels
}

func (r *rig) wantTag(n int, path string) {
	r.Helper()
	if binary, err := os.ReadFile(path); !bytes.Contains(binary, []byte(tagText(n))) {
		r.Fatalf("%q lacks %s (%v)", path, tagText(n), err)
	}
}

// until polls for something that gives no event.
func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain until %s", what)
		}
	}
}

// idle reports whether no process has the rig's environment.
func (r *rig) idle() bool {
	all, _ := filepath.Glob("/proc/[0-9]*/environ")
	return !slices.ContainsFunc(all, func(path string) bool {
		env, _ := os.ReadFile(path)
		return bytes.Contains(env, []byte("KDEV_CACHE_DIR="+r.cache+"\x00"))
	})
}

func TestAKillAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	r, random := newRig(t), rand.New(rand.NewPCG(1, 0))
	victims := [][]string{{"build"}, {"--addr", "127.0.0.1:0"}, {"cc", "nvcc", "-cubin", "-arch=sm_90", "-D__CUDA_RUNTIME_H__", "a.cu", "-o", "../a.cubin"}}
	r.ask("build")
	r.tag(-1)
	start := time.Now()
	r.ask("build")
	span := time.Since(start)
	for n, kills := 1, 0; kills < *killPoints; n++ {
		r.tag(n)
		// A compile that would never end by itself shows that the kill ends it.
		hangs := n%20 == 1 || n%20 == 2
		if hangs {
			r.write("../hang", "")
		}
		victim := r.command(victims[n%len(victims)]...)
		r.check(victim.Start())
		if hangs {
			r.until("the compiler hangs", func() bool { return filesys.IsFile(r.root + "/../hung") })
		} else {
			time.Sleep(time.Duration(random.Int64N(int64(span))))
		}
		_ = victim.Process.Kill()
		if _ = victim.Wait(); victim.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			kills++
		}
		r.until("no compiler runs", r.idle)
		r.check(os.RemoveAll(r.root + "/../hang"))
		r.check(os.RemoveAll(r.root + "/../hung"))
		r.recovers(n)
		if left, _ := filepath.Glob(r.cache + "/v1/scratch/*"); len(left) > 0 {
			t.Fatalf("after kill %d, a build left %s", n, left)
		}
	}
	if out, err := r.command("cache", "verify").Output(); err != nil || !bytes.Contains(out, []byte(": 0 damaged")) {
		t.Errorf("%v: %s", err, out)
	}
}

// recovers checks what the next commands make of the work of one that met a fault.
func (r *rig) recovers(tag int) {
	for _, k := range r.ask("status") {
		if k.State == model.Fresh {
			r.wantTag(tag, k.Artifact)
		} else if k.State != model.Stale {
			r.Fatalf("after fault %d, %s is %s: %s", tag, k.Name, k.State, k.Reason)
		}
	}
	for _, k := range r.ask("build") {
		r.wantTag(tag, k.Artifact)
		r.wantTag(tag, filepath.Join(r.root, "out", strings.TrimSuffix(k.Name, ".cu")+".cubin"))
	}
}

func TestEightProcessesCompileAKeyOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var group sync.WaitGroup
	answers := make([][]*model.Kernel, 8)
	for i := range answers {
		group.Go(func() { answers[i] = r.ask("build") })
	}
	group.Wait()
	compiles := 0
	for _, k := range slices.Concat(answers...) {
		if r.wantTag(0, k.Artifact); k.Outcome == "compiled" {
			compiles++
		}
	}
	if compiles != 2 {
		t.Errorf("two kernels took %d compiles", compiles)
	}
}

// serve starts a server, and returns a function that reads its output up to a line with some text.
func (r *rig) serve(args ...string) (await func(text string) string) {
	server := r.command(append(args, "--addr", "127.0.0.1:0")...)
	output, err := server.StdoutPipe()
	r.check(err)
	server.Stderr = server.Stdout
	r.check(server.Start())
	watchdog := time.AfterFunc(patience, func() { _ = server.Process.Kill() })
	r.Cleanup(func() {
		watchdog.Stop()
		_ = server.Wait()
	})
	lines := bufio.NewScanner(output)
	return func(text string) (read string) {
		r.Helper()
		for lines.Scan() {
			if read += lines.Text() + "\n"; strings.Contains(lines.Text(), text) {
				return read
			}
		}
		r.Fatalf("the server ended without printing %q:\n%s", text, read)
		return ""
	}
}
