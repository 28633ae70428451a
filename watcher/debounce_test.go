package watcher

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// play runs a debouncer on a made-up clock. Each millisecond, script may touch
// files. It returns when each batch came, and the batches.
func (s *story) play(ms int, script func(ms int, touch func(name string))) (times []int, batches []Batch) {
	debouncer, began := newDebouncer(s.root), time.Now()
	for i := range ms {
		now := began.Add(time.Duration(i) * time.Millisecond)
		script(i, func(name string) { debouncer.addAt(change{path: s.path(name)}, now) })
		if due, _ := debouncer.check(now, false); due {
			times, batches = append(times, i), append(batches, debouncer.take())
		}
	}
	return times, batches
}

func TestWhenASaveComesOut(t *testing.T) {
	type steps map[int]string
	for name, c := range map[string]struct {
		steps steps
		want  []int
	}{
		"at once":               {steps{0: "echo 1 > a.cu"}, []int{4}},
		"written in pieces":     {steps{0: "echo 1 > a.cu", 3: "echo 2 >> a.cu", 6: "echo 3 >> a.cu"}, []int{10}},
		"renamed, then written": {steps{0: "mv a.cu a.cu~", 40: "echo 1 > a.cu"}, []int{44}},
		"emptied, then written": {steps{0: ": > a.cu", 40: "echo 1 > a.cu"}, []int{44}},
		"really removed":        {steps{0: "rm a.cu"}, []int{100}},
		"saved twice":           {steps{0: "echo 1 > a.cu", 20: "echo 2 > a.cu"}, []int{4, 24}},
		"git stalls":            {steps{0: "mkdir .git; : > .git/index.lock", 300: "rm .git/index.lock"}, []int{300}},
		"in a worktree":         {steps{0: "mkdir ../wt; echo gitdir: ../wt > .git; : > ../wt/index.lock"}, []int{1000}},
		"a commit is waiting":   {steps{0: "mkdir .git; echo 1 > .git/index.lock"}, []int{4}},
		"git crashed long ago":  {steps{0: "mkdir .git; touch -t 202001010000 .git/index.lock"}, []int{4}},
	} {
		s := newStory(t)
		s.write("a.cu")
		times, _ := s.play(1100, func(ms int, touch func(string)) {
			if step, ok := c.steps[ms]; ok {
				s.sh(step)
				touch("a.cu")
			}
		})
		if !slices.Equal(times, c.want) {
			t.Errorf("%s: batches at %v ms, want %v", name, times, c.want)
		}
	}
}

func TestBurstSurvivesStalls(t *testing.T) {
	times, batches := newStory(t).play(6000, func(ms int, touch func(string)) {
		if ms%400 < 100 && ms < 4000 {
			for i := range 20 {
				touch(fmt.Sprint(ms, "-", i))
			}
		}
	})
	if len(batches) != 1 || len(batches[0].Paths) != 20_000 {
		t.Fatalf("batches at %v ms", times)
	}
}

func TestEndlessNewFilesStillComeOut(t *testing.T) {
	times, _ := newStory(t).play(3000, func(ms int, touch func(string)) {
		if ms%10 == 0 {
			touch(fmt.Sprint("dump", ms))
		}
	})
	if len(times) != 2 {
		t.Fatalf("batches at %v ms", times)
	}
}

func TestLogNeitherDelaysSavesNorSpins(t *testing.T) {
	for _, every := range []int{1, 10, 40} {
		s := newStory(t)
		s.sh("echo 1 > log; echo 1 > a.cu")
		times, batches := s.play(5000, func(ms int, touch func(string)) {
			if ms%every == 0 && ms < 4500 {
				touch("log")
			}
			if ms == 2500 {
				touch("a.cu")
			}
		})
		save := slices.IndexFunc(batches, func(b Batch) bool { return slices.Contains(b.Paths, s.path("a.cu")) })
		if times[save] != 2504 || len(times) > 16 || times[len(times)-1] < 4500 {
			t.Errorf("a line every %d ms: batches at %v ms", every, times)
		}
	}
}

func TestSettlerGoesIdle(t *testing.T) {
	s := newStory(t)
	s.write("a.cu")
	debouncer, now := newDebouncer(s.root), time.Now()
	debouncer.addAt(change{path: s.path("a.cu")}, now)
	debouncer.check(now.Add(busyPause), false)
	if debouncer.take(); !debouncer.idle() {
		t.Error("the debouncer keeps its timer")
	}
}

func TestPollingBacksOff(t *testing.T) {
	const cost = 10 * time.Millisecond
	var p pollSchedule
	now := time.Now()
	pass := func(after time.Duration, paths ...string) time.Duration {
		var events []fsnotify.Event
		for _, path := range paths {
			events = append(events, fsnotify.Event{Name: path})
		}
		now = now.Add(after)
		return p.nextPause(events, now.Add(-cost), now)
	}
	got := []time.Duration{
		pass(0), pass(0, "log"), pass(0, "log"),
		pass(20*time.Second, "log", "a.cu"), pass(20*time.Second, "log"), pass(time.Hour, "log"),
	}
	want := []time.Duration{250 * cost, confirmPause, 25 * cost, confirmPause, time.Second, 250 * cost}
	if !slices.Equal(got, want) {
		t.Errorf("pauses %v, want %v", got, want)
	}
}

func TestPollingDistrustsRecentTimes(t *testing.T) {
	second := time.Unix(1e9, 0)
	fine, coarse := stamp{ctime: second.UnixNano() + 1}, stamp{ctime: second.UnixNano()}
	later := second.Add(time.Second)
	if !fine.tooRecent(second) || fine.tooRecent(later) || !coarse.tooRecent(later) {
		t.Error("tooRecent is wrong")
	}
	if difference(fileState{fine, true}, fileState{fine, false}) == 0 {
		t.Error("a write in the same tick would be lost")
	}
}
