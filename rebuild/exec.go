package rebuild

import (
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// execRunner runs the user's command after good builds.
type execRunner struct {
	// owed says that machine code has changed since the command last ran.
	owed bool
	// artifacts holds each kernel's last good artifact, so that a change is owed only once.
	artifacts map[string]string
	running   bool
	notice    model.Notice // why it holds off
}

// maxExecOutput is how much of the end of the command's output a save keeps.
const maxExecOutput = 64 << 10

// noteChanges looks at kernels, not at saves: one past the cap is built after its save has ended.
func (r *execRunner) noteChanges(states []*kernelState) {
	if r.artifacts == nil {
		r.artifacts = map[string]string{}
	}
	for _, s := range states {
		last, known := r.artifacts[s.kernel.Name]
		if !s.is(model.Fresh) || s.result.Kernel.Artifact == last {
			continue
		}
		// A new kernel that is already built may be one that the command itself has just compiled.
		k := &s.result.Kernel
		r.owed = r.owed || k.CodeChanged && (known || k.Outcome == model.Compiled)
		r.artifacts[k.Name] = k.Artifact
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
	if len(l.Workspace().Project.Doubts) > 0 {
		return "the build's commands cannot be read"
	}
	return ""
}

// execIfDue starts the command once every kernel that can be built is fresh, so that it never times old code.
// Its output is kept with the latest save that reached a kernel.
func (l *Loop) execIfDue() {
	if l.options.Exec == "" {
		return
	}
	r, q := &l.exec, &l.scheduler
	r.noteChanges(l.kernels.sorted)
	var set *changeSet
	for _, each := range l.timeline {
		if len(each.items) > 0 {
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
