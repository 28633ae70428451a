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
	// midSaveHold is how long a file that is gone or empty gets to come
	// back: an editor may sync or lose the CPU halfway through a save.
	midSaveHold = 100 * time.Millisecond

	// The larger a burst, the longer its writer may stall without ending it.
	burstQuiet        = 20 * time.Millisecond
	burstQuietPerPath = 2 * time.Millisecond
	maxBurstQuiet     = 500 * time.Millisecond
	// An endless stream of new files must not hold back saves for ever, so a
	// batch waits for a limited time, which grows with its size.
	burstHold        = time.Second
	burstHoldPerPath = time.Millisecond
	maxBurstHold     = 15 * time.Second

	// A path that changes for busyAfter with no pause of busyPause is
	// busy, like a log: it holds nothing back, and is reported when it
	// pauses and once per busyPeriod.
	busyAfter  = 100 * time.Millisecond
	busyPause  = 50 * time.Millisecond
	busyPeriod = time.Second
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
	heldSince   time.Time // zero unless a busy path's change is waiting
}

// debouncer decides when the changes so far make a batch.
type debouncer struct {
	root    string
	streaks map[string]*streak

	pending      map[string]change // the first change of each path
	burstSize    int
	overflowed   bool
	awaitingPoll bool
	// When the batch began, when it last gained a path, and when any of its paths last changed.
	began, lastNewPath, lastChange time.Time
}

func newDebouncer(root string) *debouncer {
	return &debouncer{root: root, streaks: map[string]*streak{}, pending: map[string]change{}}
}

func (d *debouncer) empty() bool { return len(d.pending) == 0 && !d.overflowed }
func (d *debouncer) idle() bool  { return d.empty() && len(d.streaks) == 0 }

func (d *debouncer) add(c change) { d.addAt(c, time.Now()) }

func (d *debouncer) addAt(c change, now time.Time) {
	run := d.streaks[c.path]
	if run == nil {
		run = &streak{first: now}
		d.streaks[c.path] = run
	} else if now.Sub(run.last) >= busyPause {
		run.first = now
	}
	run.last = now
	if now.Sub(run.first) >= busyAfter {
		if run.heldSince.IsZero() {
			run.heldSince = now
		}
		return
	}
	d.lastChange = now
	if d.addToBatch(c, now) {
		d.lastNewPath = now
		d.burstSize += 1 + c.below
	}
}

func (d *debouncer) addToBatch(c change, now time.Time) (isNew bool) {
	if d.empty() {
		d.began = now
	}
	if _, known := d.pending[c.path]; known {
		return false
	}
	d.pending[c.path] = c
	return true
}

// noteOverflow notes that the event queue overflowed, which only a burst can cause.
func (d *debouncer) noteOverflow() {
	now := time.Now()
	if d.empty() {
		d.began = now
	}
	d.overflowed, d.lastNewPath = true, now
	d.burstSize += eventBuffer
}

// check says whether a batch is due, and when to ask again if nothing happens.
// backlog says that events are waiting to be read.
func (d *debouncer) check(now time.Time, backlog bool) (due bool, next time.Time) {
	d.releaseBusyFiles(now)
	next = now.Add(busyPause)
	if d.empty() {
		return false, next
	}
	wait := d.quietAt().Sub(now)
	if wait <= 0 && (backlog || d.awaitingPoll || d.midSave(now)) {
		wait = saveQuiet
	}
	if now.Sub(d.began) > min(burstHold+time.Duration(d.burstSize)*burstHoldPerPath, maxBurstHold) {
		wait = 0
	}
	if wait <= 0 && d.awaitingGit(now) {
		wait = burstQuiet
	}
	if wait <= 0 {
		return true, next
	}
	return false, now.Add(min(wait, busyPause))
}

func (d *debouncer) releaseBusyFiles(now time.Time) {
	for path, run := range d.streaks {
		paused := now.Sub(run.last) >= busyPause
		if !run.heldSince.IsZero() && (paused || now.Sub(run.heldSince) >= busyPeriod) {
			run.heldSince = time.Time{}
			d.addToBatch(change{path: path}, now)
		}
		if paused {
			delete(d.streaks, path)
		}
	}
}

func (d *debouncer) quietAt() time.Time {
	quiet := saveQuiet
	if d.burstSize > savePaths {
		quiet = min(burstQuiet+time.Duration(d.burstSize)*burstQuietPerPath, maxBurstQuiet)
	}
	rewriting := min(d.lastChange.Sub(d.lastNewPath), busyAfter) + saveQuiet
	return d.lastNewPath.Add(max(quiet, rewriting))
}

// midSave reports whether a save seems to be halfway.
func (d *debouncer) midSave(now time.Time) bool {
	if now.Sub(d.began) >= midSaveHold {
		return false
	}
	for path, first := range d.pending {
		info, err := os.Lstat(path)
		if err != nil && !first.created || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			return true
		}
	}
	return false
}

func (d *debouncer) awaitingGit(now time.Time) bool {
	stall := gitStall
	if d.burstSize > savePaths {
		stall = gitBurstStall
	}
	return now.Sub(d.lastNewPath) < stall && gitIsWriting(d.root, now)
}

func (d *debouncer) take() Batch {
	batch := Batch{slices.Collect(maps.Keys(d.pending)), d.overflowed}
	d.pending, d.burstSize, d.overflowed = map[string]change{}, 0, false
	if len(d.streaks) == 0 {
		d.streaks = map[string]*streak{} // a map never gives back what a burst took
	}
	return batch
}
