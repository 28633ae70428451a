package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/rebuild"
)

// showProgress reports compiles on standard error until stop is called: on one line in a
// terminal, and a line for each in a log.
func (a *app) showProgress(loop *rebuild.Loop, names []string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var follower sync.WaitGroup
	begun := map[string]bool{}
	follower.Go(func() {
		for {
			snapshot, outdated := loop.Snapshot()
			a.announceCompiles(snapshot, names, begun)
			select {
			case <-outdated:
			case <-ctx.Done():
				return
			}
			const refresh = 20 * time.Millisecond
			select {
			case <-time.After(refresh):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		follower.Wait()
		if len(begun) > 0 {
			a.setStatusLine("")
		}
	}
}

// announceCompiles reports the compiles that are not yet among those begun, and adds them. What kdev has guessed comes before the first.
func (a *app) announceCompiles(snapshot *model.Snapshot, names []string, begun map[string]bool) {
	starting := lists.Keep(snapshot.Kernels, func(k *model.Kernel) bool { return k.State == model.Compiling && !begun[k.Name] })
	if len(begun) == 0 && len(starting) > 0 {
		a.printGuesses(snapshot.Status(names))
	}
	total := len(begun) + len(starting) + model.Count(snapshot.Kernels)[model.Queued]
	for _, k := range starting {
		begun[k.Name] = true
		if line := fmt.Sprintf("[%d/%d] building %s", len(begun), total, k.Name); a.hasStatusLine() {
			a.setStatusLine(line)
		} else {
			a.warnf("%s\n", printable(line))
		}
	}
}

func (a *app) printGuesses(status *model.Status) {
	for _, line := range view.Guesses(status.DefaultTargets, status.IncludeRoots, status.Advice) {
		if a.told.isNew(line) {
			a.note(line)
		}
	}
}
