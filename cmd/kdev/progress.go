package main

import (
	"fmt"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/rebuild"
)

// showProgress reports compiles on standard error until stop is called: on one line in a
// terminal, and a line for each in a log.
func (a *app) showProgress(loop *rebuild.Loop, names []string) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	terminal := isTerminal(a.stderr) && a.getenv("TERM") != "dumb"
	go func() {
		defer close(done)
		begun := map[string]bool{}
		for {
			snapshot, outdated := loop.Snapshot()
			waiting := model.Count(snapshot.Kernels)[model.Queued]
			for _, k := range snapshot.Kernels {
				if k.State != model.Compiling || begun[k.Name] {
					continue
				}
				if len(begun) == 0 {
					a.printGuesses(snapshot.Status(names))
				}
				begun[k.Name] = true
				line := fmt.Sprintf("[%d/%d] building %s", len(begun), len(begun)+waiting+unannounced(snapshot, begun), printable(k.Name))
				if terminal {
					a.warnf("\r\x1b[K\x1b[?7l%s\x1b[?7h", line) // A line that wrapped could not be erased.
				} else {
					a.warnf("%s\n", line)
				}
			}
			select {
			case <-outdated:
				const refresh = 20 * time.Millisecond
				select {
				case <-time.After(refresh):
				case <-quit:
				}
			case <-quit:
				if terminal && len(begun) > 0 {
					a.warnf("\r\x1b[K")
				}
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func unannounced(snapshot *model.Snapshot, begun map[string]bool) (n int) {
	for _, k := range snapshot.Kernels {
		if k.State == model.Compiling && !begun[k.Name] {
			n++
		}
	}
	return n
}

func (a *app) printGuesses(status *model.Status) {
	for _, line := range guesses(status.DefaultTargets, status.IncludeRoots, status.Advice) {
		if a.told.isNew(line) {
			a.printNotice(model.Notice{Text: line})
		}
	}
}
