package main

import (
	"bytes"
	"fmt"
	"io"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// recall repeats a command's last answer for all the kernels, if nothing has changed since.
// Otherwise it has the answer that is about to be given kept.
func (a *app) recall(command string) (answered bool) {
	if a.locate() != nil {
		return false
	}
	a.options.Lull = workspace.NewLull(a.options, fmt.Sprintf("%s-json=%t-colours=%t", command, a.json, a.colours))
	answer, holds := a.options.Lull.Recall()
	if holds {
		a.warnf("%s", answer.Stderr)
		a.printf("%s", answer.Stdout)
		a.options.Store.Count(answer.Tally)
	}
	return holds
}

// recallAlone is recall for a command that a running server would answer.
func (a *app) recallAlone(command string) (answered bool) {
	return a.locate() == nil && a.server == nil && a.recall(command)
}

// keeping runs report, and keeps what it prints for recall.
func (a *app) keeping(status *model.Status, report func() error) error {
	ws := a.opened
	if ws == nil || ws.Lull == nil {
		return report()
	}
	var stdout, stderr bytes.Buffer
	a.stdout, a.stderr = io.MultiWriter(a.stdout, &stdout), io.MultiWriter(a.stderr, &stderr)
	if err := report(); err != nil {
		return err
	}
	tally := engine.Tally{}
	for _, k := range status.Kernels {
		tally.Add(&engine.Result{Outcome: k.Outcome, Duration: k.Usual})
	}
	ws.Lull.Keep(ws, status, workspace.Answer{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), Tally: tally})
	return nil
}
