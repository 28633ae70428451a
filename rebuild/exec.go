package rebuild

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// runner runs the user's command after good builds.
type runner struct {
	// owed says that machine code has changed since the command last ran.
	owed bool
	// artifacts holds each kernel's last good artifact, so that a change is owed only once.
	artifacts map[string]string
	due       *wave // the save that the next run is kept with
	executing bool
}

const execTopic topic = "exec"

// maxExecOutput is how much of the end of the command's output a save keeps.
const maxExecOutput = 64 << 10

// planExec is called when a wave has ended.
func (l *Loop) planExec(w *wave) {
	if len(w.members) > 0 && (l.due == nil || w.number > l.due.number) {
		l.due = w
	}
}

// noteChanges looks at kernels, not at saves: one past the cap is built after its save has ended.
func (l *Loop) noteChanges() {
	if l.artifacts == nil {
		l.artifacts = map[string]string{}
	}
	for _, e := range l.order {
		k := e.shown
		if last, known := l.artifacts[k.Name]; k.State == model.Fresh && k.Artifact != last {
			// A new kernel that is already built may be one that the command itself has just compiled.
			l.owed = l.owed || k.CodeChanged && (known || k.Outcome == model.Compiled)
			l.artifacts[k.Name] = k.Artifact
		}
	}
}

// execObstacle says what could leave the command with old code, or "".
func (l *Loop) execObstacle() string {
	for _, e := range l.order {
		switch {
		case e.shown.State == model.Failed:
			return e.shown.Name + " has failed"
		case e.shown.State == model.Stale && e.built: // One that was never built has no old code.
			return e.shown.Name + " is stale; `kdev wait` builds it"
		case e.shown.State == model.Unavailable && e.kernel.Publish != "" && !e.shown.Dispensable():
			return e.shown.Name + " cannot be built"
		}
	}
	if i := slices.IndexFunc(l.generators.shown(), func(g model.Generator) bool { return g.State == model.GeneratorUnknown }); i >= 0 {
		return "`" + l.generators.shown()[i].Command + "` has not been compared with its inputs; `kdev wait` does that"
	}
	if len(l.ws.Project.Doubts) > 0 {
		return "the build's commands cannot be read"
	}
	return ""
}

// execIfDue starts the command once every kernel that can be built is fresh, so that it never times old code.
func (l *Loop) execIfDue() {
	if l.options.Exec == "" {
		return
	}
	l.noteChanges()
	busy := func(e *entry) bool { return e.phase != resting }
	if !l.owed || l.due == nil || l.executing || l.paused || !l.generators.inStep() ||
		len(l.tasks) > 0 || l.checks > 0 || l.loads.checking != nil || slices.ContainsFunc(l.order, busy) {
		return
	}
	if obstacle := l.execObstacle(); obstacle != "" {
		l.notify(execTopic, "--exec holds off, as "+obstacle, false)
		return
	}
	l.notify(execTopic, "", false)
	w, ws := l.due, l.ws
	l.owed, l.executing = false, true
	w.exec, w.dirty, l.dirty = &model.Exec{Command: l.options.Exec, Running: true}, true, true
	l.publish()
	l.workers.Go(func() {
		group, kept, start := proc.NewGroup(proc.Foreground), &tail{also: l.options.ExecOutput}, time.Now()
		defer group.Close()
		exit, err := group.Run(l.ctx, proc.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", l.options.Exec}, Dir: l.options.ExecDir, Env: ws.Env, Stdout: kept, Stderr: kept})
		if err != nil {
			exit.Code, kept.text = 127, []byte(err.Error())
		}
		result := &model.Exec{Command: l.options.Exec, Exit: exit.Code, Output: model.PlainLog(kept.text), Duration: time.Since(start)}
		l.post(func() { w.exec, w.dirty, l.dirty, l.executing = result, true, true, false })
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
