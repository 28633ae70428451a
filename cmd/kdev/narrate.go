package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/live"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/rebuild"
)

// narrator prints what is new in each snapshot.
type narrator struct {
	*app
	swaps  live.Narrator
	before *model.Snapshot
	told   map[int]telling // by save
}

// telling is what was printed of a save.
type telling struct {
	verdict string
	exec    model.Exec
}

// narrate prints a line for each save, until ctx ends.
func (a *app) narrate(ctx context.Context, loop *rebuild.Loop) {
	n := narrator{app: a, before: &model.Snapshot{}, told: map[int]telling{}}
	snapshot, outdated := loop.Snapshot()
	n.introduce(snapshot)
	for {
		n.tell(snapshot)
		select {
		case <-ctx.Done():
			return
		case <-outdated:
			snapshot, outdated = loop.Snapshot()
		}
	}
}

func (n *narrator) introduce(s *model.Snapshot) {
	n.printf("watching %s: %s\n", printable(s.Root), model.Plural(len(s.Kernels), "kernel"))
	for _, gpu := range s.Setup.Devices {
		n.printf("GPU: %s (%s)\n", gpu.Name, gpu.Arch)
	}
	for _, line := range view.Guesses(s.Setup.DefaultTargets(), s.Setup.IncludeRoots, s.Setup.Advice) {
		n.printLine(dim, line)
	}
	if s.Paused {
		n.note("background compiles are still paused; resume them on the page")
	}
	if len(s.Setup.Imports) > 0 {
		n.printLine(dim, "commands from "+model.Some(s.Setup.Imports, 3))
	}
}

func (n *narrator) tell(s *model.Snapshot) {
	for _, notice := range s.Notices {
		if !slices.Contains(n.before.Notices, notice) {
			n.printNotice(notice)
		}
	}
	told := make(map[int]telling, len(s.Saves))
	for _, save := range s.Saves {
		if !save.Time.Before(s.Started) { // The rest are from earlier runs.
			told[save.Number] = n.tellSave(save, n.told[save.Number])
		}
	}
	for _, g := range s.Generators {
		said := slices.ContainsFunc(n.before.Generators, func(old model.Generator) bool {
			return old.Command == g.Command && old.State == g.State && old.Reason == g.Reason
		})
		if !said && (g.State == model.Drifted || g.State == model.GeneratorFailed) {
			n.printGenerator(g)
		}
	}
	for _, f := range model.StaleFindings(s.Findings) {
		if !slices.ContainsFunc(n.before.Findings, f.Equal) {
			n.printStaleFile(f)
		}
	}
	n.tellPrograms(s)
	n.before, n.told = s, told
}

func (n *narrator) tellSave(save *model.Save, told telling) telling {
	known := save.Stage == model.Done || save.Stage == model.Judged && !save.Start
	if known && save.Verdict != told.verdict {
		c := map[model.Effect]colour{model.Broke: red, model.ChangedCode: green, model.Mended: green, model.ChangedHost: cyan, model.NoEffect: yellow, model.Undecided: yellow}[save.Effect]
		if save.Start && save.Effect != model.Broke {
			c = bold
		}
		took := time.Since(save.Time)
		n.printf("%s %s %s\n", n.paint(dim, save.Time.Format(time.TimeOnly)), n.paint(c, printable(save.Verdict)), n.paint(dim, "("+view.Duration(took)+")"))
		if save.Error != nil {
			n.printDiagnostic(*save.Error)
		}
		const maxWarnings = 3
		for _, d := range view.First(save.Warnings, maxWarnings).Shown {
			n.printf("  %s\n", n.paint(yellow, printable(d.String())))
		}
		told.verdict = save.Verdict
	}
	if run := save.Exec; run != nil && *run != told.exec {
		told.exec = *run
		if !run.Running {
			n.printLine(dim, fmt.Sprintf("%s exited with %d (%s)", run.Command, run.Exit, view.Duration(run.Duration)))
		}
	}
	return told
}

// tellPrograms prints what became of saves in running programs, and on their captures.
func (n *narrator) tellPrograms(s *model.Snapshot) {
	for _, save := range s.Saves {
		timings := s.Timings[save.Number]
		for i, line := range model.TimingLines(timings) {
			if i >= len(n.before.Timings[save.Number]) {
				n.printTiming(timings[i], line)
			}
		}
	}
	for _, line := range n.swaps.News(lists.Keep(s.Processes, func(p model.Process) bool { return p.Running })) {
		n.printf("%s\n", printable(line))
	}
}
