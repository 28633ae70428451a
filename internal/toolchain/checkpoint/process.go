package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var (
	errUnfit         = errors.New("the compiler cannot be forked")
	errForkCancelled = errors.New("the fork was cancelled")
)

// process is a stopped compiler. It works in a folder of its own, and under the names of the step that started it.
type process struct {
	*cache.Scratch
	aliased      // that folder
	stem, source string
	cut          int // how much of source it has read

	group  *proc.Group
	tap    ptrace.Tap
	socket *os.File
	ended  chan struct{}
	used   ptrace.Report // what it did before it stopped
	pid    int64
	memory int64             // the most that its last fork held
	logs   [2]*os.File       // standard output and error
	logged [2]int64          // how long they were when it stopped
	files  map[string][]byte // what it had written by then
}

// reply is the same as in c/stop.c.
type reply struct{ Pid, Code, Signal, PeakBytes int64 }

// start runs a step up to a byte of its text.
func start(ctx context.Context, store *cache.Store, library string, build toolchain.BuildEnv, step Step, cut int) (_ *process, err error) {
	p := &process{stem: step.Stem, cut: cut, files: map[string][]byte{}, group: proc.NewGroup(proc.Foreground)}
	if p.Scratch, err = store.Scratch(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if p.aliased, err = openAliased(p.Dir); err != nil {
		return nil, err
	}
	build.Group.Lead(p.group)
	if err := p.launch(library, build, step); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, p.group.Close)
	stopped, err := p.await()
	if !stop() {
		return nil, context.Cause(ctx)
	}
	p.pid = stopped.Pid
	p.used = p.outside(p.tap.Take())
	if err != nil {
		return nil, fmt.Errorf("%w: it ended before it had read the prefix", errUnfit)
	} else if err := p.checkState(p.used); err != nil {
		return nil, err
	}
	for i, log := range p.logs {
		if p.logged[i], err = log.Seek(0, io.SeekEnd); err != nil {
			return nil, err
		}
	}
	for _, path := range p.outputs(step) {
		if p.files[path], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	_ = os.WriteFile(p.procFile("oom_score_adj"), []byte("1000"), 0) // If memory runs out before watch sees it, this should go first.
	return p, nil
}

func (p *process) launch(library string, build toolchain.BuildEnv, step Step) (err error) {
	own := strings.NewReplacer(build.Scratch, p.alias)
	p.source = own.Replace(step.Source)
	outputs := os.Mkdir(own.Replace(filepath.Dir(build.Output)), 0o700)
	if err := cmp.Or(outputs, os.WriteFile(p.source, step.Text[:p.cut], 0o600), p.copyInputs(step)); err != nil {
		return err
	}
	for i := range p.logs {
		if p.logs[i], err = os.OpenFile(fmt.Sprint(p.Dir, "/log", i), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(ends[1]), "socket")
	p.socket, p.ended = os.NewFile(uintptr(ends[0]), "socket"), make(chan struct{})
	spec := proc.Spec{Path: step.Args[0], Dir: step.Dir, Stdin: theirs, Stdout: p.logs[0], Stderr: p.logs[1]}
	for _, arg := range step.Args {
		spec.Args = append(spec.Args, own.Replace(arg))
	}
	preload := strings.TrimSpace(library + " " + environ.Get(step.Env, "LD_PRELOAD"))
	spec.Env = environ.With(step.Env, "TMPDIR="+p.alias, "LD_PRELOAD="+preload, "KDEV_CHECKPOINT="+p.source)
	overlay := ptrace.NewOverlay(p.Dir, p.Dir+"/overlay", append(slices.Clip(build.Roots), step.Dir)...)
	go func() {
		defer close(p.ended)
		_, _, _ = p.group.Observe(context.Background(), spec, ptrace.Options{Overlay: overlay, Tap: &p.tap}) // await tells that it ended.
		_ = theirs.Close()
	}()
	return nil
}

func (p *process) await() (r reply, err error) {
	err = binary.Read(p.socket, binary.NativeEndian, &r)
	return r, err
}

func (p *process) procFile(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

// checkState fails unless a fork is a whole copy of the step, which shares nothing with the next fork.
func (p *process) checkState(report ptrace.Report) error {
	const shellAndCompiler, streamsAndSource = 2, 4
	status, _ := os.ReadFile(p.procFile("status"))
	mappings, _ := os.ReadFile(p.procFile("maps"))
	open, _ := os.ReadDir(p.procFile("fd"))
	open = slices.DeleteFunc(open, func(fd os.DirEntry) bool { // kdev passes on the descriptors that it inherited.
		theirs, _ := os.Readlink(p.procFile("fd/" + fd.Name()))
		ours, _ := os.Readlink("/proc/self/fd/" + fd.Name())
		return theirs == ours && !slices.Contains([]string{"0", "1", "2"}, fd.Name())
	})
	switch {
	case len(report.Execs) != shellAndCompiler || filesys.Real(report.Execs[1].Path) != report.Execs[1].Executable ||
		!bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", os.Getpid())):
		return fmt.Errorf("%w: it has a wrapper or runs other programs", errUnfit)
	case !bytes.Contains(status, []byte("\nThreads:\t1\n")):
		return fmt.Errorf("%w: it has several threads", errUnfit)
	case len(open) != streamsAndSource || bytes.Contains(mappings, []byte(" rw-s ")):
		return fmt.Errorf("%w: it holds other files or shared memory", errUnfit)
	}
	return checkReport(report)
}

func checkReport(report ptrace.Report) error {
	for path, use := range report.Paths {
		if use >= ptrace.Written {
			return fmt.Errorf("%w: it writes %s", errUnfit, path)
		}
	}
	if report.Partial {
		return fmt.Errorf("%w: %w", errUnfit, ptrace.ErrUnavailable)
	}
	return nil
}

// outside drops from a report what is in the process's own folder.
func (p *process) outside(report ptrace.Report) ptrace.Report {
	maps.DeleteFunc(report.Paths, func(path string, _ ptrace.Use) bool {
		return filesys.Within(path, p.alias) || slices.Contains(strings.Split(path, "/"), filepath.Base(p.Dir))
	})
	return report
}

// isIn reports whether the process lives, and its working folder is still the one at a path.
func (p *process) isIn(dir string) bool {
	own, errOwn := os.Stat(p.procFile("cwd"))
	named, errNamed := os.Stat(dir)
	return errOwn == nil && errNamed == nil && os.SameFile(own, named)
}

// own is the process's path for one of a step's files.
func (p *process) own(step Step, path string) string {
	return p.alias + "/" + strings.Replace(filepath.Base(path), step.Stem, p.stem, 1)
}

func (p *process) copyInputs(step Step) error {
	for _, path := range step.Inputs {
		data, err := os.ReadFile(path)
		if err := cmp.Or(err, os.WriteFile(p.own(step, path), data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// resume finishes a step in a fork, and puts what that wrote where the step would have. After errForkCancelled, the process is still good.
func (p *process) resume(ctx context.Context, build toolchain.BuildEnv, step Step) (*toolchain.Outcome, error) {
	if err := p.reset(step); err != nil {
		return nil, err
	}
	_, err := p.socket.Write([]byte{0})
	fork, errFork := p.await()
	if err := cmp.Or(err, errFork); err != nil {
		return nil, err
	}
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		_ = syscall.Kill(int(fork.Pid), syscall.SIGKILL)
	})
	end, err := p.await()
	cancelled := !stop()
	if cancelled {
		<-killed
	}
	out := &toolchain.Outcome{Exit: proc.Exit{Code: int(end.Code), PeakMemory: end.PeakBytes}, Run: p.outside(p.tap.Take())}
	p.memory = max(p.memory, end.PeakBytes)
	if err := cmp.Or(err, checkReport(out.Run)); err != nil {
		return nil, err
	}
	switch {
	case len(out.Run.Execs) > 0:
		return nil, fmt.Errorf("%w: it runs other programs", errUnfit)
	case cancelled:
		return nil, errForkCancelled
	case end.Signal != 0:
		return nil, fmt.Errorf("the fork ended with signal %d", end.Signal)
	}
	if err := cmp.Or(filesys.CheckRoom(p.Dir), p.deliver(build, step, out)); err != nil {
		return nil, err
	}
	build.Observed(out.Run)
	// A memo of this step depends on all that the process used, not only on what the fork did.
	out.Run = ptrace.Report{Execs: p.used.Execs, Paths: out.Run.Paths}
	for path, use := range p.used.Paths {
		out.Run.Paths[path] |= use
	}
	build.Show(slices.Concat(out.Stdout, out.Stderr))
	return out, nil
}

// outputs lists the files that the process or a fork has written.
func (p *process) outputs(step Step) []string {
	top, _ := filepath.Glob(p.alias + "/*") // The patterns are sound.
	below, _ := filepath.Glob(p.alias + "/*/*")
	return slices.DeleteFunc(append(top, below...), func(path string) bool {
		return !filesys.IsFile(path) || path == p.source || strings.HasPrefix(path, p.alias+"/log") ||
			slices.ContainsFunc(step.Inputs, func(input string) bool { return p.own(step, input) == path })
	})
}

// reset makes the folder what it was when the process stopped, but with the step's whole text.
func (p *process) reset(step Step) error {
	err := cmp.Or(p.logs[0].Truncate(p.logged[0]), p.logs[1].Truncate(p.logged[1]))
	for _, path := range p.outputs(step) {
		err = cmp.Or(err, os.Remove(path))
	}
	for path, data := range p.files {
		err = cmp.Or(err, os.WriteFile(path, data, 0o600))
	}
	source, errOpen := os.OpenFile(p.source, os.O_WRONLY, 0)
	if errOpen != nil {
		return errOpen
	}
	_, errWrite := source.WriteAt(step.Text[p.cut:], int64(p.cut))
	return cmp.Or(err, errWrite, source.Truncate(int64(len(step.Text))), source.Close())
}

// deliver hands over a fork's messages and files, under the step's names.
func (p *process) deliver(build toolchain.BuildEnv, step Step, out *toolchain.Outcome) error {
	names := strings.NewReplacer(p.alias, build.Scratch, p.stem, step.Stem)
	for i, to := range []*[]byte{&out.Stdout, &out.Stderr} {
		if info, err := p.logs[i].Stat(); err != nil || info.Size() > toolchain.MaxLog {
			return cmp.Or(err, errors.New("the log is too long"))
		}
		log, err := os.ReadFile(p.logs[i].Name())
		if err != nil {
			return err
		}
		if !out.Exit.OK() && bytes.Count(log, []byte(p.alias)) > bytes.Count(log, []byte(p.source)) {
			return errors.New("the fork's own folder may be why it failed")
		}
		*to = []byte(names.Replace(string(log)))
	}
	for _, path := range p.outputs(step) {
		data, err := os.ReadFile(path)
		if err != nil || out.Exit.OK() && filesys.MayBeCut(int64(len(data))) {
			return cmp.Or(err, errors.New("an output may be cut short"))
		}
		if path = names.Replace(path); slices.Contains(step.Spelling, path) {
			data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte(p.stem), []byte(step.Stem)), []byte(p.alias), []byte(build.Scratch))
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// close ends the process and any fork, and removes its folder.
func (p *process) close() {
	p.group.Close()
	if p.ended != nil {
		<-p.ended
	}
	for _, file := range []*os.File{p.socket, p.logs[0], p.logs[1]} {
		_ = file.Close() // It may never have been opened.
	}
	p.release()
	p.Remove()
}
