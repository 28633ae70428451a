package rebuild

import (
	"context"
	"log/slog"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Command is the user's --exec command. The loop only decides when it runs.
type Command interface {
	// String is the command as the user typed it.
	String() string
	// Run returns how it went. No background compile starts meanwhile.
	Run(context.Context, *workspace.Workspace) *model.Exec
}

// execState tracks whether the command is owed a run.
type execState struct {
	// owed says that the program may have changed since the command last ran.
	owed bool
	// builds holds each kernel's last good build, so that a change is owed only once.
	builds  map[string]programPart
	running bool
	notice  model.Notice // why it holds off
}

// programPart is what a kernel gives to the program.
type programPart struct {
	artifact string
	host     digest.Sum
}

// noteBuilds looks at kernels, not at saves: one past the cap is built after its save has ended.
func (e *execState) noteBuilds(states []*kernelState) {
	if e.builds == nil {
		e.builds = map[string]programPart{}
	}
	for _, s := range states {
		if !s.is(model.Fresh) {
			continue
		}
		k := &s.result.Kernel
		last, known := e.builds[k.Name]
		now := programPart{k.Artifact, s.result.Result.Host}
		if known {
			e.owed = e.owed || now.host != last.host || now.artifact != last.artifact && s.result.Since.Changed
		} else { // One that is already built may be one that the command itself has just compiled.
			e.owed = e.owed || k.Outcome == model.Compiled && (k.CodeChanged || k.HostChanged)
		}
		e.builds[k.Name] = now
	}
}

// execIfDue starts the command once every kernel that can be built is fresh, so that it never times old code.
// Its output is kept with the latest save that can have changed the program.
func (l *Loop) execIfDue() {
	command, e := l.options.Exec, &l.exec
	if command == nil {
		return
	}
	e.noteBuilds(l.kernels.sorted)
	set := l.timeline.lastToChangeProgram()
	if !e.owed || e.running || set == nil || l.scheduler.paused || !l.quiet() {
		return
	}
	defer l.publish()
	if obstacle := l.execObstacle(); obstacle != "" {
		e.notice = model.Notice{Text: "--exec holds off, as " + obstacle}
		return
	}
	slog.Debug("exec", "command", command, "save", set.number)
	e.notice, e.owed, e.running = model.Notice{}, false, true
	set.exec, set.touched = &model.Exec{Command: command.String(), Running: true}, true
	l.workers.Go(func() {
		result := command.Run(l.ctx, l.Workspace())
		l.post(func() { set.exec, set.touched, e.running = result, true, false })
	})
}

// quiet reports whether neither the loop nor a source has work under way or waiting.
func (l *Loop) quiet() bool {
	return len(l.scheduler.tasks)+l.scheduler.checks == 0 && !slices.ContainsFunc(l.ports, (*Port).busy) &&
		!slices.ContainsFunc(l.kernels.sorted, func(s *kernelState) bool { return !s.phase.idle() })
}

// execObstacle says what could leave the command with old code, or "".
func (l *Loop) execObstacle() string {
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
	for _, port := range l.ports {
		for _, notice := range port.news.Notices {
			if notice.Doubt {
				return notice.Text
			}
		}
		for _, g := range port.news.Generators {
			if g.State == model.GeneratorUnknown {
				return "`" + g.Command + "` has not been compared with its inputs; `kdev wait` does that"
			}
		}
	}
	if doubts := l.Workspace().Project.Doubts; len(doubts) > 0 {
		return doubts[0]
	}
	return ""
}
