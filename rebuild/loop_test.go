package rebuild

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

type storyCase struct {
	name  string
	with  setting
	steps func(*story)
	// The states at the end, and the compiles that began.
	states, compiles string
}

func tellAll(t *testing.T, cases []storyCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			tell(t, c.with, func(s *story) {
				c.steps(s)
				s.finish()
				s.expect(c.states)
				s.expectCompiles(c.compiles)
			})
		})
	}
}

func TestStates(t *testing.T) {
	tellAll(t, []storyCase{
		{"a save queues what it reaches", setting{}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.expect("compiling queued fresh0 fresh0")
		}, "fresh1 fresh1 fresh0 fresh0", "a b"},
		{"an undo is a hit", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.finish()
			s.save("x.h", "a", "0")
			s.expect("fresh0 fresh0 fresh0 fresh0")
		}, "fresh0 fresh0 fresh0 fresh0", "a"},
		{"a save ends the compile of the old text", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.pass(compileTime / 2)
			s.save("x.h", "a", "2")
			s.pass(compileTime / 2)
			s.expect("compiling fresh0 fresh0 fresh0")
		}, "fresh2 fresh0 fresh0 fresh0", "a a"},
		{"a failure has no artifact", setting{}, func(s *story) { s.save("x.h", "a", "error") }, "failed fresh0 fresh0 fresh0", "a"},
		{"a cancelled kernel stays stale through a query", setting{}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.must(s.loop.Cancel(nil))
			s.query(Query{})
		}, "stale stale fresh0 fresh0", "a"},
		{"a rebuild takes up a cancelled kernel", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.must(s.loop.Cancel(nil))
			s.must(s.loop.Rebuild(nil, false))
		}, "fresh1 fresh0 fresh0 fresh0", "a a"},
		{"force compiles what the cache has", setting{}, func(s *story) { s.must(s.loop.Rebuild(long("c"), true)) }, "fresh0 fresh0 fresh0 fresh0", "c"},
		{"a query finds a save that had no event", setting{}, func(s *story) {
			s.write("b", "1")
			if k := s.query(Query{}).Kernels[1]; k.State == model.Fresh {
				s.Errorf("b is fresh with code %s", k.Artifact)
			}
		}, "fresh0 fresh1 fresh0 fresh0", "b"},
		{"a build checks again after the compile that it found under way", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.write("a", "2")
			if k := s.query(Query{Build: true}).Kernels[0]; k.Artifact != "2" {
				s.Errorf("the answer has code %q", k.Artifact)
			}
		}, "fresh2 fresh0 fresh0 fresh0", "a a"},
		{"a late event does not restart the compile", setting{}, func(s *story) {
			saved := time.Now()
			s.write("a", "1")
			s.query(Query{})
			s.announce("x.h", "a", saved)
		}, "fresh1 fresh0 fresh0 fresh0", "a"},
		{"a query changes no snapshot", setting{}, func(s *story) {
			before := s.Snapshot()
			if s.query(Query{}); s.Snapshot() != before {
				s.Error("there is a new snapshot")
			}
		}, "fresh0 fresh0 fresh0 fresh0", ""},
		{"an unknown name does nothing", setting{}, func(s *story) {
			if _, unknown := errors.AsType[*workspace.NoMatchError](s.loop.Rebuild(long("a z"), true)); !unknown {
				s.Error("z was accepted")
			}
		}, "fresh0 fresh0 fresh0 fresh0", ""},
		{"a remark lasts as long as its artifact", setting{}, func(s *story) {
			s.Report(News{Remarks: map[string]Remark{"a.cl": {Artifact: "0", Notes: []string{"loads"}}}})
			s.finish()
			before := s.Snapshot().Kernels[0].Notes
			s.save("x.h", "a", "1")
			s.finish()
			if after := s.Snapshot().Kernels[0].Notes; !slices.Contains(before, "loads") || slices.Contains(after, "loads") {
				s.Errorf("the notes were %q, and are %q", before, after)
			}
		}, "fresh1 fresh0 fresh0 fresh0", "a"},
	})
}

func TestScheduler(t *testing.T) {
	tellAll(t, []storyCase{
		{"the edited kernel is first, and then the pinned", setting{}, func(s *story) {
			s.must(s.loop.Pin(long("c"), true))
			s.save("d.cl", "a b c d", "1")
		}, "fresh1 fresh1 fresh1 fresh1", "d c a b"},
		{"the newest save is first", setting{}, func(s *story) {
			s.save("x.h", "a b c", "1")
			s.save("y.h", "d", "1")
		}, "fresh1 fresh1 fresh1 fresh1", "a d b c"},
		{"what someone waits for is first", setting{}, func(s *story) {
			s.save("x.h", "a b c d", "1")
			s.query(Query{Kernels: long("d"), Build: true})
		}, "fresh1 fresh1 fresh1 fresh1", "a d b c"},
		{"jobs limits the compiles at once", setting{jobs: 2}, func(s *story) {
			s.save("x.h", "a b c d", "1")
			s.expect("compiling compiling queued queued")
			s.must(s.loop.Cancel(nil))
			s.tools.compiles = nil // Their order is the Go scheduler's.
		}, "stale stale stale stale", ""},
		{"so does memory", setting{jobs: 4, memory: usualPeak}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.expect("compiling queued fresh0 fresh0")
		}, "fresh1 fresh1 fresh0 fresh0", "a b"},
		{"the cap leaves the rest stale", setting{cap: 2}, func(s *story) { s.save("x.h", "a b c d", "1") }, "fresh1 fresh1 stale stale", "a b"},
		{"a pin ignores the cap", setting{cap: 1}, func(s *story) {
			s.must(s.loop.Pin(long("d"), true))
			s.save("x.h", "a b c d", "1")
		}, "fresh1 stale stale fresh1", "d a"},
		{"a cutoff returns its slot to the budget", setting{cap: 1}, func(s *story) {
			s.must(s.loop.Pause(true))
			s.write("b c", "1")
			s.write("a d", "0//")
			s.announce("x.h", "a b c d", time.Now().Add(time.Millisecond))
			s.must(s.loop.Pause(false))
		}, "fresh0 fresh1 stale fresh0", "b"},
		{"a pause ends compiles, and starts none", setting{}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.must(s.loop.Pause(true))
		}, "queued queued fresh0 fresh0", "a"},
		{"a build ignores the pause and the cap", setting{cap: 1}, func(s *story) {
			s.must(s.loop.Pause(true))
			s.save("x.h", "a b c", "1")
			s.query(Query{Kernels: long("c"), Build: true})
		}, "queued stale fresh1 fresh0", "c"},
		{"a caller that gives up no longer overrides the pause", setting{}, func(s *story) {
			s.must(s.loop.Pause(true))
			s.save("x.h", "a b", "1")
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			if _, err := s.loop.Sync(ctx, Query{Build: true}); !errors.Is(err, context.DeadlineExceeded) {
				s.Errorf("the error is %v", err)
			}
		}, "fresh1 queued fresh0 fresh0", "a"},
	})
}

func TestExec(t *testing.T) {
	exec := setting{exec: true}
	tellAll(t, []storyCase{
		{"it runs once all that a save reached is built", exec, func(s *story) { s.save("x.h", "a b", "1") }, "fresh1 fresh1 fresh0 fresh0", "a b !"},
		{"not after a comment", exec, func(s *story) { s.save("x.h", "a", "0//") }, "fresh0 fresh0 fresh0 fresh0", ""},
		{"after an edit of a host source", exec, func(s *story) {
			s.must(s.Apply(Change{HostEdited: true, Unreached: []string{s.Workspace().Abs("main.cpp")}}))
			if s.Snapshot().LastSave().Exec == nil {
				s.Error("the run is not shown with that save")
			}
		}, "fresh0 fresh0 fresh0 fresh0", "!"},
		{"a failure holds it off", exec, func(s *story) {
			s.save("x.h", "a", "1")
			s.save("y.h", "b", "error")
		}, "fresh1 failed fresh0 fresh0", "a b"},
		{"so does a kernel past the cap, until it is built", setting{exec: true, cap: 1}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.finish()
			s.expectCompiles("a")
			s.query(Query{Build: true})
		}, "fresh1 fresh1 fresh0 fresh0", "a b !"},
		{"and a source that is busy", exec, func(s *story) {
			s.Report(News{Busy: true})
			s.save("x.h", "a", "1")
		}, "fresh1 fresh0 fresh0 fresh0", "a"},
		{"background compiles wait for it", exec, func(s *story) {
			s.save("x.h", "a", "1")
			s.pass(compileTime)
			s.save("y.h", "b", "1")
			s.expect("fresh1 queued fresh0 fresh0")
		}, "fresh1 fresh1 fresh0 fresh0", "a ! b !"},
	})
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name     string
		with     setting
		steps    func(*story)
		verdicts []string // of the saves after the start
	}{
		{"functions of one name count in each kernel", setting{}, func(s *story) { s.save("x.h", "a b c", "1") },
			[]string{"x.h reaches 3 kernels: 3 functions changed"}},
		{"a build after a cancel completes the save", setting{}, func(s *story) {
			s.save("x.h", "a b", "1")
			s.must(s.loop.Cancel(nil))
			s.must(s.loop.Rebuild(nil, false))
		}, []string{"x.h reaches 2 kernels: 2 functions changed"}},
		{"so does a build past the cap", setting{cap: 1}, func(s *story) {
			s.save("x.h", "a b c", "1")
			s.finish()
			s.query(Query{Kernels: long("b"), Build: true})
		}, []string{"x.h reaches 3 kernels: 2 functions changed; 1 left stale until asked for"}},
		{"and a retry", setting{}, func(s *story) {
			s.save("x.h", "a", "error")
			s.finish()
			s.must(s.loop.Pause(true))
			s.must(s.loop.Rebuild(long("a"), true))
			s.must(s.loop.Cancel(nil))
			s.write("a", "1")
			s.must(s.loop.Rebuild(long("a"), true))
		}, []string{"x.h reaches 1 kernel: 1 function changed"}},
		{"a forced rebuild leaves it alone", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.finish()
			s.must(s.loop.Rebuild(nil, true))
		}, []string{"x.h reaches 1 kernel: 1 function changed"}},
		{"a save accounts for the one that it overtook", setting{}, func(s *story) {
			s.save("x.h", "a", "1")
			s.save("y.h", "a", "1//")
		}, []string{"x.h reaches 1 kernel: 1 overtaken by a later save", "y.h reaches 1 kernel: 1 function changed"}},
		{"mending a failure is an effect", setting{}, func(s *story) {
			s.save("x.h", "a", "error")
			s.finish()
			s.save("x.h", "a", "0")
		}, []string{"x.h reaches 1 kernel: 1 failed", "x.h reaches 1 kernel: no machine code changed; 1 mended"}},
		{"an event on a folder is no save", setting{}, func(s *story) { s.announce("inc", "a b", time.Time{}) }, nil},
		{"unless it changed an input", setting{}, func(s *story) {
			s.write("a", "1")
			s.announce("inc", "a b", time.Time{})
			s.announce("inc", "a b", time.Time{})
		}, []string{"a.cl reaches 1 kernel: 1 function changed"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			tell(t, c.with, func(s *story) {
				c.steps(s)
				s.finish()
				var verdicts []string
				for _, save := range s.Snapshot().Saves[1:] {
					verdicts = append(verdicts, save.Verdict)
				}
				if !slices.Equal(verdicts, c.verdicts) {
					s.Errorf("the verdicts are %q, want %q", verdicts, c.verdicts)
				}
			})
		})
	}
}

func TestACheckThatOvertakesTheWatcherDoesNotSplitASave(t *testing.T) {
	for name, steps := range map[string]func(s *story, saved time.Time){
		"the check ends first": func(s *story, saved time.Time) {
			s.Recheck(long("a"))
			s.pass(time.Millisecond)
			s.announce("a.cl", "a b", saved)
		},
		"the file's time is too coarse to show that the check saw the save": func(s *story, _ time.Time) {
			s.Recheck(long("a"))
			s.pass(time.Millisecond)
			s.announce("a.cl", "a b", time.Now())
		},
		"the event comes during the check": func(s *story, saved time.Time) {
			path := s.Workspace().Abs("a.cl")
			s.loop.post(func() {
				s.loop.check(s.loop.kernels.existing(long("a")), nil)
				s.loop.apply(Change{Reach: map[string][]string{"a.cl": {path}, "b.cl": {path}}, Times: map[string]time.Time{path: saved}})
			})
		},
	} {
		tell(t, setting{}, func(s *story) {
			s.write("a b", "1")
			saved := time.Now()
			s.pass(time.Millisecond)
			steps(s, saved)
			s.finish()
			if saves := s.Snapshot().Saves[1:]; len(saves) != 1 || saves[0].Verdict != "a.cl reaches 2 kernels: 2 functions changed" {
				t.Errorf("%s: %d saves, of which the first is %q", name, len(saves), saves[0].Verdict)
			}
		})
	}
}

func TestAQueryDoesNotVouchForAKernelThatWasRemovedMeanwhile(t *testing.T) {
	tell(t, setting{}, func(s *story) {
		s.save("x.h", "a", "1")
		answer := make(chan error)
		go func() {
			_, err := s.loop.Sync(context.Background(), Query{Kernels: long("a b"), Build: true})
			answer <- err
		}()
		s.must(os.Remove(s.Workspace().Abs("a.cl")))
		ws, err := s.Workspace().Reload(s.Workspace().Graph)
		s.must(err)
		s.must(s.Apply(Change{Workspace: ws}))
		if _, gone := errors.AsType[*workspace.NoMatchError](<-answer); !gone {
			t.Error("the answer passes over a.cl")
		}
	})
}
