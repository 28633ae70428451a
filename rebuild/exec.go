package rebuild

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// execRunner runs the user's command after good builds.
type execRunner struct {
	// owed says that the program may have changed since the command last ran.
	owed bool
	// builds holds each kernel's last good build, and others the tokens of each edited source that no kernel reads,
	// so that a change is owed only once.
	builds  map[string]programPart
	others  map[string]digest.Sum
	running bool
	notice  model.Notice // why it holds off
}

// programPart is what a kernel gives to the program.
type programPart struct {
	artifact string
	host     digest.Sum
}

// maxExecOutput is how much of the end of the command's output a save keeps.
const maxExecOutput = 64 << 10

// noteChanges looks at kernels, not at saves: one past the cap is built after its save has ended.
func (r *execRunner) noteChanges(states []*kernelState) {
	if r.builds == nil {
		r.builds = map[string]programPart{}
	}
	for _, s := range states {
		if !s.is(model.Fresh) {
			continue
		}
		k := &s.result.Kernel
		last, known := r.builds[k.Name]
		now := programPart{k.Artifact, s.result.Result.Host}
		if known {
			r.owed = r.owed || now.host != last.host || now.artifact != last.artifact && s.result.Since.Changed
		} else { // One that is already built may be one that the command itself has just compiled.
			r.owed = r.owed || k.Outcome == model.Compiled && (k.CodeChanged || k.HostChanged)
		}
		r.builds[k.Name] = now
	}
}

// fingerprints reads the tokens of some sources. It runs off the loop's goroutine.
func fingerprints(paths []string) map[string]digest.Sum {
	sums := map[string]digest.Sum{}
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil && lang.IsPython(path) {
			sums[path] = digest.Of(content)
		} else if err == nil {
			sums[path] = cpp.Fingerprint(content)
		}
	}
	return sums
}

// noteOthers takes the fingerprints of edited sources that no kernel reads. The program's main function may be in one.
func (r *execRunner) noteOthers(sums map[string]digest.Sum) {
	if r.others == nil {
		r.others = map[string]digest.Sum{}
	}
	for path, sum := range sums {
		r.owed, r.others[path] = r.owed || r.others[path] != sum, sum
	}
}

// execObstacle says what could leave the command with old code, or "".
func (l *Loop) execObstacle(generators []model.Generator) string {
	for _, s := range l.kernels.sorted {
		switch name := s.kernel.Name; {
		case s.is(model.Failed):
			return name + " has failed"
		case s.phase == stale && s.built: // One that was never built has no old code.
			return name + " is stale; `kdev wait` builds it"
		case s.is(model.Unavailable) && s.kernel.Publish != "" && !s.result.Kernel.Dispensable():
			return name + " cannot be built"
		}
	}
	if i := slices.IndexFunc(generators, func(g model.Generator) bool { return g.State == model.GeneratorUnknown }); i >= 0 {
		return "`" + generators[i].Command + "` has not been compared with its inputs; `kdev wait` does that"
	}
	if doubts := l.Workspace().Project.Doubts; len(doubts) > 0 {
		return doubts[0]
	}
	return ""
}

// execIfDue starts the command once every kernel that can be built is fresh, so that it never times old code.
// Its output is kept with the latest save that can have changed the program.
func (l *Loop) execIfDue() {
	if l.options.Exec == "" {
		return
	}
	r, q := &l.exec, &l.scheduler
	r.noteChanges(l.kernels.sorted)
	var set *changeSet
	for _, each := range l.timeline {
		if _, other := r.others[cmp.Or(each.paths...)]; other || len(each.items) > 0 {
			set = each
		}
	}
	if !r.owed || set == nil || r.running || q.paused || len(q.tasks)+q.checks > 0 || slices.ContainsFunc(l.ports, (*Port).busy) ||
		slices.ContainsFunc(l.kernels.sorted, func(s *kernelState) bool { return !s.phase.idle() }) {
		return
	}
	var generators []model.Generator
	for _, port := range l.ports {
		generators = append(generators, port.news.Generators...)
	}
	if obstacle := l.execObstacle(generators); obstacle != "" {
		r.notice = model.Notice{Text: "--exec holds off, as " + obstacle}
		l.publish()
		return
	}
	slog.Debug("exec", "command", l.options.Exec, "save", set.number)
	r.notice, r.owed, r.running = model.Notice{}, false, true
	set.exec, set.touched = &model.Exec{Command: l.options.Exec, Running: true}, true
	l.publish()
	l.workers.Go(func() {
		group, kept, start := proc.NewGroup(proc.Foreground), &tail{also: l.options.ExecOutput}, time.Now()
		defer group.Close()
		exit, err := group.Run(l.ctx, proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", l.options.Exec}, Dir: l.options.ExecDir, Env: l.Workspace().Env, Stdout: kept, Stderr: kept})
		if err != nil {
			exit.Code, kept.text = 127, []byte(err.Error())
		}
		result := &model.Exec{Command: l.options.Exec, Exit: exit.Code, Output: model.PlainLog(kept.text), Duration: time.Since(start)}
		l.post(func() { set.exec, set.touched, r.running = result, true, false })
	})
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	also io.Writer
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-maxExecOutput, 0):]
	if t.also != nil {
		_, _ = t.also.Write(p) // A closed terminal must not end the command.
	}
	return len(p), nil
}
