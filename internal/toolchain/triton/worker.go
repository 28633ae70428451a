package triton

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// maxIdle bounds the memory of resting workers, which take some 150 MB each.
const maxIdle = 8

// workers serves every job of this process. They end with it.
var workers pool

type pool struct {
	mu   sync.Mutex
	idle []*worker // the last used is last
}

// worker is one interpreter that runs worker.py. It takes one request at a time.
type worker struct {
	*proc.Worker
	key      string
	started  time.Time
	tools    []string     // the files that it consists of
	messages chan message // closed when it has ended
}

// message is a line from worker.py. The first has Tools, or else Refusal. Each request then gets two: Child, and Status.
type message struct {
	Tools   []string           `json:"tools"`
	Refusal string             `json:"refusal"` // why this interpreter cannot serve
	Child   int                `json:"child"`   // the fork that works on the request
	Status  syscall.WaitStatus `json:"status"`  // how that ended
}

// ask has a request answered. A crash of the process that works on it is an answer that failed.
func (p *pool) ask(ctx context.Context, job *toolchain.Job, scratch string, req request) (*answer, error) {
	dir, err := os.MkdirTemp(scratch, "python")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	text, _ := json.Marshal(req) // Plain data cannot fail.
	if err := os.WriteFile(filepath.Join(dir, "request"), text, 0o600); err != nil {
		return nil, err
	}
	w, err := p.take(ctx, job, dir)
	if err != nil {
		return nil, err
	}
	status, err := w.work(ctx, dir)
	if err != nil {
		return nil, err
	}
	p.put(w)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	a := &answer{}
	text, _ = os.ReadFile(filepath.Join(dir, "answer")) // After a crash there is none.
	crashed := json.Unmarshal(text, a) != nil
	a.Log, _ = os.ReadFile(filepath.Join(dir, "log"))
	if crashed {
		// What it had read by then is not known, so no result of it may be remembered.
		return nil, fmt.Errorf("the compile of %s crashed (%s)%s", req.Function, ending(status), lastLine(a.Log))
	}
	a.Tools = append(a.Tools, w.tools...)
	return a, nil
}

func ending(status syscall.WaitStatus) string {
	if status.Signaled() {
		return status.Signal().String()
	}
	return fmt.Sprint("exit code ", status.ExitStatus())
}

func lastLine(log []byte) string {
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return ""
	}
	return ": " + string(log[bytes.LastIndexByte(log, '\n')+1:])
}

// work returns how the process that worked on a request ended. Ending ctx kills that process, and keeps the worker.
func (w *worker) work(ctx context.Context, dir string) (syscall.WaitStatus, error) {
	_ = json.NewEncoder(w).Encode(dir) // If the worker is gone, its messages end.
	forked := <-w.messages
	if forked.Child > 0 {
		defer context.AfterFunc(ctx, func() { _ = syscall.Kill(forked.Child, syscall.SIGKILL) })()
	}
	ended, alive := <-w.messages
	if !alive {
		return 0, errors.New("the Python worker ended" + w.lastWords())
	}
	return ended.Status, nil
}

// take returns a worker for a job. Its files are as it loaded them.
func (p *pool) take(ctx context.Context, job *toolchain.Job, scratch string) (*worker, error) {
	env := workerEnv(job)
	key := strings.Join(append([]string{job.Program, job.Command.Dir}, env...), "\x00")
	for w := p.remove(key); w != nil; w = p.remove(key) {
		select {
		case <-w.messages: // It has ended.
		default:
			if !slices.ContainsFunc(w.tools, func(path string) bool { return record.ChangedSince(path, w.started) }) {
				return w, nil
			}
		}
		w.Kill()
	}
	return start(ctx, job, key, env, scratch)
}

func (p *pool) remove(key string) *worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, w := range slices.Backward(p.idle) {
		if w.key == key {
			p.idle = slices.Delete(p.idle, i, i+1)
			return w
		}
	}
	return nil
}

func (p *pool) put(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, w); len(p.idle) > maxIdle {
		p.idle[0].Kill()
		p.idle = p.idle[1:]
	}
}

// workerEnv hides the GPUs. conda's Triton finds ptxas on PATH, which lacks it unless the environment is active.
func workerEnv(job *toolchain.Job) []string {
	env := environ.Without(job.Command.Env, ignored...)
	path := cmp.Or(job.Command.Getenv("PATH"), "/usr/bin") + ":" + filepath.Dir(job.Program)
	return append(env, "PATH="+path, "CUDA_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=-1", "ROCR_VISIBLE_DEVICES=")
}

// boot takes the place of the working folder in sys.path, where a file of the project could hide a module.
const boot = "import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]; from " + pythonPackage + " import worker; worker.serve()"

// start needs scratch only until it returns.
func start(ctx context.Context, job *toolchain.Job, key string, env []string, scratch string) (*worker, error) {
	if err := install(scratch); err != nil {
		return nil, err
	}
	group := proc.NewGroup(proc.Foreground)
	w := &worker{key: key, started: time.Now(), messages: make(chan message, 2)}
	w.Worker = group.StartWorker(proc.Spec{Path: job.Program, Args: []string{job.Program, "-B", "-c", boot, scratch}, Dir: job.Command.Dir, Env: env})
	go func() {
		defer group.Close()
		w.listen()
	}()
	var hello message
	select {
	case hello = <-w.messages:
	case <-ctx.Done():
		w.Kill()
		return nil, context.Cause(ctx)
	}
	if w.tools = hello.Tools; len(w.tools) > 0 {
		return w, nil
	}
	w.Kill()
	return nil, fmt.Errorf("%s: %s; %s", job.Program, cmp.Or(hello.Refusal, "it cannot load Triton"+w.lastWords()), Family{}.Info().Install)
}

// lastWords waits for the worker to end, and words why it did as lastLine does.
func (w *worker) lastWords() string {
	_, stderr, err := w.Wait()
	if err != nil {
		return ": " + err.Error()
	}
	return lastLine(stderr)
}

// listen passes over lines that are no messages, such as what a sitecustomize prints.
func (w *worker) listen() {
	defer close(w.messages)
	for lines := bufio.NewReader(w); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var m message
		if text, ours := bytes.CutPrefix(line, []byte("kdev ")); ours && json.Unmarshal(text, &m) == nil {
			w.messages <- m
		}
	}
}
