package rebuild

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/diag"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/proc"
)

// runner runs the user's command after good builds.
type runner struct {
	// owed says that machine code has changed since the command last ran.
	owed      bool
	due       *wave
	executing bool
}

// maxExecOutput is how much of the end of the command's output a save keeps.
const maxExecOutput = 64 << 10

// planExec is called when a wave has ended. A change that came with a failure stays owed.
func (l *Loop) planExec(w *wave) {
	if l.options.Exec == "" || len(w.members) == 0 {
		return
	}
	l.owed = l.owed || slices.ContainsFunc(w.members, func(m *member) bool { return m.final.State == model.Fresh && m.final.CodeChanged })
	if l.due == nil || w.number > l.due.number {
		l.due = w
	}
}

// execIfDue starts the command once every kernel that can be built is fresh, so that it never times old code.
func (l *Loop) execIfDue() {
	if !l.owed || l.executing || l.paused || len(l.tasks) > 0 || l.checks > 0 || !l.generators.inStep() {
		return
	}
	// A kernel that was never built, past the cap, has no old code for the command to find.
	if slices.ContainsFunc(l.order, func(e *entry) bool {
		return e.phase != resting || e.shown.State == model.Failed || e.shown.State == model.Stale && e.built
	}) {
		return
	}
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
		result := &model.Exec{Command: l.options.Exec, Exit: exit.Code, Output: diag.Plain(kept.text), Duration: time.Since(start)}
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
