package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kdev-tools/kdev/internal/live/observer"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

func init() {
	scriptCommands["hosts"], scriptCommands["processes"] = hostsScript, processesScript
	scriptCommands["start"], scriptCommands["expect"], scriptCommands["finish"] = startScript, expectScript, finishScript
}

var (
	strictC    = []string{"-Wall", "-Wextra", "-Werror", "-g", "-O1"}
	sanitizers = []string{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}
)

// liveTools is where buildLiveTools puts what all scripts share. TestScripts sets it.
var liveTools string

// buildLiveTools builds the programs of testdata/live, and an observer with the sanitizers in it.
var buildLiveTools = sync.OnceValue(func() error {
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return err
	}
	toolkit := filepath.Dir(filepath.Dir(filesys.Real(nvcc)))
	if targets, _ := filepath.Glob(toolkit + "/targets/*"); len(targets) > 0 {
		toolkit = targets[0]
	}
	library, err := observer.Build(context.Background(), liveTools+"/observer", os.Getenv("PATH"))
	if err != nil {
		return err
	}
	sources, err := observer.Library.Unpack(liveTools)
	if err != nil {
		return err
	}
	const from = "../../testdata/live/"
	lenient := []string{"-Wno-unused-parameter", "-Wno-missing-field-initializers", "-I" + toolkit + "/include"}
	for _, args := range [][]string{
		slices.Concat(sources, observer.Library.Flags, sanitizers, []string{"-Wshadow", "-Wconversion", "-o", library}),
		append(lenient, from+"fake_cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-o", liveTools+"/libcuda.so.1"),
		slices.Concat(lenient, sanitizers, []string{from + "cuda_host.c", liveTools + "/libcuda.so.1", "-L" + toolkit + "/lib", "-lnvrtc", "-Wl,--disable-new-dtags,-rpath," + toolkit + "/lib", "-o", liveTools + "/cuda_host"}),
	} {
		if out, err := exec.CommandContext(context.Background(), "cc", append(args, strictC...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	return nil
})

// hostsScript is `hosts cuda|opencl [plain]`. It gives the script that back end's host program and, unless plain, the sanitized observer.
// The CUDA host has a fake driver. The OpenCL host is built in the project, with its launch.h.
func hostsScript(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(buildLiveTools())
	state := filepath.Join(ts.Getenv("KDEV_CACHE_DIR"), "v1", "state")
	ts.Check(ts.Exec("kdev", "cache", "stats"))
	ts.Check(os.MkdirAll(state, 0o700))
	if len(args) == 1 {
		ts.Check(os.Symlink(liveTools+"/observer", state+"/observer"))
	}
	ts.Setenv("ASAN_OPTIONS", "detect_leaks=0")
	if args[0] == "cuda" {
		ts.Setenv("PATH", liveTools+":"+ts.Getenv("PATH"))
		ts.Setenv("LD_LIBRARY_PATH", liveTools)
		ts.Setenv("KDEV_ARCH", "sm_90")
		return
	}
	ts.Check(ts.Exec("cp", ts.Getenv("TESTDATA")+"/live/opencl_host.c", "host.c"))
	ts.Check(ts.Exec("cc", slices.Concat(strictC, sanitizers, []string{"host.c", "-lOpenCL", "-o", "host"})...))
}

// scriptProgram is a command that runs beside a script.
type scriptProgram struct {
	cmd            *exec.Cmd
	lines          chan string
	all, unclaimed []string
}

var scriptPrograms sync.Map // by script

func programOf(ts *testscript.TestScript) *scriptProgram {
	program, started := scriptPrograms.Load(ts)
	if !started {
		ts.Fatalf("no program runs")
	}
	return program.(*scriptProgram)
}

// startScript is `start COMMAND [ARG...]`.
func startScript(ts *testscript.TestScript, _ bool, args []string) {
	environment := filepath.Join(ts.Getenv("OUTSIDE"), "environment")
	ts.Check(ts.Exec("sh", "-c", `rm -f stop; env -0 >"$0"`, environment))
	output, sink, err := os.Pipe()
	ts.Check(err)
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), strings.Split(strings.TrimSuffix(ts.ReadFile(environment), "\x00"), "\x00"), sink, sink
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	ts.Check(cmd.Start())
	ts.Check(sink.Close())
	p := &scriptProgram{cmd: cmd, lines: make(chan string, 1<<12)}
	go func() {
		defer close(p.lines)
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			p.lines <- scanner.Text()
		}
	}()
	scriptPrograms.Store(ts, p)
	ts.Setenv("PROGRAM", fmt.Sprint(cmd.Process.Pid))
	ts.Defer(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
}

// expectScript is `expect REGEXP`. It waits for a line of the program that no earlier expect has taken.
func expectScript(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile(args[0])
	ts.Check(err)
	p, deadline := programOf(ts), time.After(patience/2)
	for !slices.ContainsFunc(p.unclaimed, pattern.MatchString) {
		select {
		case line, open := <-p.lines:
			if open {
				p.all, p.unclaimed = append(p.all, line), append(p.unclaimed, line)
				continue
			}
		case <-deadline:
		}
		ts.Fatalf("no line matches %s in:\n%s", pattern, strings.Join(p.all, "\n"))
	}
	i := slices.IndexFunc(p.unclaimed, pattern.MatchString)
	p.unclaimed = slices.Delete(p.unclaimed, i, i+1)
}

// finishScript is `[!] finish`. It makes the file "stop", waits for the program, and puts all that it printed in stdout.
func finishScript(ts *testscript.TestScript, negated bool, _ []string) {
	p := programOf(ts)
	ts.Check(os.WriteFile(ts.MkAbs("stop"), nil, 0o600))
	for line := range p.lines {
		p.all = append(p.all, line)
	}
	_, err := io.WriteString(ts.Stdout(), strings.Join(p.all, "\n")+"\n")
	if ts.Check(err); (p.cmd.Wait() != nil) != negated {
		ts.Fatalf("the program ended with %s", p.cmd.ProcessState)
	}
}

// processesScript is `processes`. It turns `kdev ps --json` into lines such as
//
//	0 ended scale k.cl 3 [64 1 1] [256 1 1] stale: it was compiled before the last edit of k.cl
func processesScript(ts *testscript.TestScript, _ bool, _ []string) {
	var list model.Processes
	ts.Check(ts.Exec("kdev", "ps", "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &list))
	var lines strings.Builder
	for i, p := range list.Processes {
		for _, f := range p.Functions {
			fmt.Fprintln(&lines, i, strings.Split(p.State(), ",")[0], f.Name, f.Kernel, f.Launches, f.Grid, f.Block, string(f.Verdict)+":", strings.Join(f.Remarks(), "; "))
		}
	}
	_, err := io.WriteString(ts.Stdout(), lines.String())
	ts.Check(err)
}
