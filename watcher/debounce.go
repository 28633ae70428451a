package watcher

import (
	"maps"
	"os"
	"slices"
	"time"
)

const (
	// saveQuiet spans the gaps between the system calls of one save.
	saveQuiet = 4 * time.Millisecond
	// savePaths is the most that one save touches: vim has the file, a backup,
	// a swap file and a probe.
	savePaths = 4
	// unfinishedHold is how long a file that is gone or empty gets to come
	// back: an editor may sync or lose the CPU halfway through a save.
	unfinishedHold = 100 * time.Millisecond

	// The larger a burst, the longer its writer may stall without ending it.
	burstQuiet        = 20 * time.Millisecond
	burstQuietPerPath = 2 * time.Millisecond
	maxBurstQuiet     = 500 * time.Millisecond
	// An endless stream of new files must not hold back saves for ever, so a
	// burst earns its time by its size.
	burstHold        = time.Second
	burstHoldPerPath = time.Millisecond
	maxBurstHold     = 15 * time.Second

	// A path that changes for restlessAfter with no pause of restlessPause is
	// restless, like a log: it holds nothing back, and is reported when it
	// pauses and once per restlessPeriod.
	restlessAfter  = 100 * time.Millisecond
	restlessPause  = 50 * time.Millisecond
	restlessPeriod = time.Second
)

// change is one report to the debouncer.
type change struct {
	path    string
	created bool // it did not exist just before
	below   int  // how many entries came with it, for a new folder
}

// streak is a run of changes to one path without a pause.
type streak struct {
	first, last time.Time
	heldSince   time.Time // zero unless a restless change is waiting
}

// debouncer decides when the changes so far make a batch.
type debouncer struct {
	root    string
	streaks map[string]*streak

	pending      map[string]change // the first change of each path
	weight       int
	lost         bool
	awaitingPoll bool
	// When the batch began, last gained a path, and last saw any change.
	began, grew, stirred time.Time
}

func newDebouncer(root string) *debouncer {
	return &debouncer{root: root, streaks: map[string]*streak{}, pending: map[string]change{}}
}

func (s *debouncer) empty() bool { return len(s.pending) == 0 && !s.lost }
func (s *debouncer) idle() bool  { return s.empty() && len(s.streaks) == 0 }

func (s *debouncer) add(c change) { s.addAt(c, time.Now()) }

func (s *debouncer) addAt(c change, now time.Time) {
	run := s.streaks[c.path]
	if run == nil {
		run = &streak{first: now}
		s.streaks[c.path] = run
	} else if now.Sub(run.last) >= restlessPause {
		run.first = now
	}
	run.last = now
	if now.Sub(run.first) >= restlessAfter {
		if run.heldSince.IsZero() {
			run.heldSince = now
		}
		return
	}
	s.stirred = now
	if s.include(c, now) {
		s.grew = now
		s.weight += 1 + c.below
	}
}

func (s *debouncer) include(c change, now time.Time) (isNew bool) {
	if s.empty() {
		s.began = now
	}
	if _, known := s.pending[c.path]; known {
		return false
	}
	s.pending[c.path] = c
	return true
}

// lose notes that the event queue overflowed, which only a burst can cause.
func (s *debouncer) lose() {
	now := time.Now()
	if s.empty() {
		s.began = now
	}
	s.lost, s.grew = true, now
	s.weight += eventBuffer
}

// check says whether a batch is due, and when to ask again if nothing happens.
// backlog says that events are waiting to be read.
func (s *debouncer) check(now time.Time, backlog bool) (due bool, next time.Time) {
	s.releaseBusyFiles(now)
	next = now.Add(restlessPause)
	if s.empty() {
		return false, next
	}
	wait := s.quietAt().Sub(now)
	if wait <= 0 && (backlog || s.awaitingPoll || s.unfinished(now)) {
		wait = saveQuiet
	}
	if now.Sub(s.began) > min(burstHold+time.Duration(s.weight)*burstHoldPerPath, maxBurstHold) {
		wait = 0
	}
	if wait <= 0 && s.awaitingGit(now) {
		wait = burstQuiet
	}
	if wait <= 0 {
		return true, next
	}
	return false, now.Add(min(wait, restlessPause))
}

func (s *debouncer) releaseBusyFiles(now time.Time) {
	for path, run := range s.streaks {
		paused := now.Sub(run.last) >= restlessPause
		if !run.heldSince.IsZero() && (paused || now.Sub(run.heldSince) >= restlessPeriod) {
			run.heldSince = time.Time{}
			s.include(change{path: path}, now)
		}
		if paused {
			delete(s.streaks, path)
		}
	}
}

func (s *debouncer) quietAt() time.Time {
	quiet := saveQuiet
	if s.weight > savePaths {
		quiet = min(burstQuiet+time.Duration(s.weight)*burstQuietPerPath, maxBurstQuiet)
	}
	rewriting := min(s.stirred.Sub(s.grew), restlessAfter) + saveQuiet
	return s.grew.Add(max(quiet, rewriting))
}

// unfinished reports whether a save seems to be halfway.
func (s *debouncer) unfinished(now time.Time) bool {
	if now.Sub(s.began) >= unfinishedHold {
		return false
	}
	for path, first := range s.pending {
		info, err := os.Lstat(path)
		if err != nil && !first.created || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			return true
		}
	}
	return false
}

func (s *debouncer) awaitingGit(now time.Time) bool {
	stall := gitStall
	if s.weight > savePaths {
		stall = gitBurstStall
	}
	return now.Sub(s.grew) < stall && gitIsWriting(s.root, now)
}

func (s *debouncer) take() Batch {
	batch := Batch{slices.Collect(maps.Keys(s.pending)), s.lost}
	s.pending, s.weight, s.lost = map[string]change{}, 0, false
	if len(s.streaks) == 0 {
		s.streaks = map[string]*streak{} // a map never gives back what a burst took
	}
	return batch
}
