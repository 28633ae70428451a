package rebuild

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
)

// topic is what a notice is about. Each has at most one, so that a fault is one message.
type topic string

const (
	configTopic  topic = "config"
	cacheTopic   topic = "cache"
	watcherTopic topic = "watcher"
	graphTopic   topic = "graph"
)

// notify sets a topic's notice, or removes it if text is "".
func (l *Loop) notify(about topic, text string, problem bool) {
	l.setNotice(about, model.Notice{Text: text, Problem: problem})
}

func (l *Loop) setNotice(about topic, notice model.Notice) {
	if notice.Text == "" {
		notice = model.Notice{}
	}
	if l.notices[about] != notice {
		l.notices[about], l.dirty = notice, true
	}
}

func (l *Loop) reportConfig(err error) {
	l.configBroken.Store(err != nil)
	var notice model.Notice
	if err != nil {
		notice = model.Notice{Problem: true, Text: err.Error()}
	}
	if fault, ok := errors.AsType[*config.Error](err); ok {
		notice.File, notice.Line = config.FileName, fault.Line
		notice.Text = l.ws.Explain(err) + " (the last good settings stay in use)"
	}
	l.setNotice(configTopic, notice)
}

func (l *Loop) reportProblems() {
	text := ""
	if problems := l.ws.Graph.Problems(); len(problems) == 1 {
		text = problems[0].Error()
	} else if len(problems) > 1 {
		text = fmt.Sprintf("%v (and %d more)", problems[0], len(problems)-1)
	}
	l.notify(graphTopic, text, false)
}

func (l *Loop) describeSetup() {
	setup := l.ws.Setup()
	if l.options.Watch {
		setup.Devices = l.ws.Devices()
		for i, c := range setup.Compilers {
			setup.Compilers[i].Version = l.version(c.Path)
		}
	}
	if l.setup != nil {
		setup.Polling, setup.PollReason = l.setup.Polling, l.setup.PollReason
	}
	l.setup = setup
}

// version returns a compiler's version if it is known, and else finds it out for a later snapshot.
func (l *Loop) version(program string) string {
	version, asked := l.versions[program]
	if ws := l.ws; !asked && program != "" {
		l.versions[program] = ""
		l.workers.Go(func() {
			version := ws.Version(l.ctx, program)
			l.post(func() {
				l.versions[program], l.dirty = version, true
				l.describeSetup()
			})
		})
	}
	return version
}

func (l *Loop) allNotices() []model.Notice {
	var all []model.Notice
	for _, about := range slices.Sorted(maps.Keys(l.notices)) {
		if notice := l.notices[about]; notice.Text != "" {
			all = append(all, notice)
		}
	}
	return append(all, l.ws.Notices(l.setup)...)
}
