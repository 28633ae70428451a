package watcher

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// The pause between passes is a multiple of what a pass costs. It is short just
// after a change, when another is likely, and grows with the time since.
const (
	activePause     = 100 * time.Millisecond
	activeCostRatio = 25
	idlePause       = 500 * time.Millisecond
	idleCostRatio   = 250 // 0.4% of a core
	maxIdlePause    = 5 * time.Second
	backOffRatio    = 20
	// confirmPause comes before the pass that shows whether a save or a burst is over.
	confirmPause = 30 * time.Millisecond
)

type scope int

const (
	oneName scope = iota
	wholeFolder
)

// pollTarget is a folder or a name, with what the last pass saw there.
type pollTarget struct {
	path  string
	scope scope
	seen  map[string]fileState // by name
}

type fileState struct {
	stamp
	racy bool // the file was so new that another write could leave its stamp the same
}

// pollResult is what one look at everything found.
type pollResult struct {
	events []fsnotify.Event
	again  bool // more is likely, and the next pass comes at once
}

// poller makes up events for the places that give none.
type poller struct {
	passes chan pollResult
	added  chan struct{}
	mu     sync.Mutex
	items  map[*pollTarget]bool
}

func newPoller() *poller {
	return &poller{passes: make(chan pollResult), added: make(chan struct{}, 1), items: map[*pollTarget]bool{}}
}

// add polls path for changes from now on.
func (p *poller) add(path string, scope scope) *pollTarget {
	item := &pollTarget{path: path, scope: scope}
	item.scan()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.items[item] = true
	select {
	case p.added <- struct{}{}:
	default:
	}
	return item
}

func (p *poller) remove(item *pollTarget) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.items, item)
}

func (p *poller) current() []*pollTarget {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.items))
}

func (p *poller) run(stop <-chan struct{}) {
	var schedule pollSchedule
	for pause := activePause; p.wait(pause, stop); {
		began, wasAgain := time.Now(), schedule.again
		var events []fsnotify.Event
		for _, item := range p.current() {
			select {
			case <-stop:
				return
			default:
				events = append(events, item.scan()...)
			}
		}
		pause = schedule.nextPause(events, began, time.Now())
		if len(events) > 0 || wasAgain {
			select {
			case p.passes <- pollResult{events, schedule.again}:
			case <-stop:
			}
		}
	}
}

// wait sleeps for pause, and before that for as long as there is nothing to poll.
func (p *poller) wait(pause time.Duration, stop <-chan struct{}) bool {
	if pause > confirmPause && len(p.current()) == 0 {
		select {
		case <-p.added:
		case <-stop:
			return false
		}
	}
	select {
	case <-time.After(pause):
		return true
	case <-stop:
		return false
	}
}

// pollSchedule sets the pauses between passes.
type pollSchedule struct {
	again       bool
	changed     map[string]bool // in the last pass
	hadNewPath  bool            // in the last pass
	lastNewPath time.Time
	burstBegan  time.Time
}

// nextPause returns the pause that follows a pass. Only a path that did not change in
// the last pass shortens it, so a log that changes all the time does not.
func (p *pollSchedule) nextPause(events []fsnotify.Event, began, now time.Time) time.Duration {
	changed, newPath := map[string]bool{}, false
	for _, event := range events {
		changed[event.Name] = true
		newPath = newPath || !p.changed[event.Name]
	}
	p.changed = changed
	if newPath && !p.hadNewPath {
		p.burstBegan = now
	}
	p.hadNewPath = newPath
	if newPath {
		p.lastNewPath = now
	}
	cost := now.Sub(began)
	p.again = newPath && now.Sub(p.burstBegan) < maxBurstHold
	if p.again {
		return max(confirmPause, cost)
	}
	idle := min(max(idlePause, cost*idleCostRatio), maxIdlePause)
	return max(activePause, cost*activeCostRatio, min(idle, now.Sub(p.lastNewPath)/backOffRatio))
}

// scan looks again, and returns the differences as events.
func (item *pollTarget) scan() (events []fsnotify.Event) {
	dir, names := filepath.Dir(item.path), []string{filepath.Base(item.path)}
	if item.scope == wholeFolder {
		dir, names = item.path, nil
		for _, entry := range readDir(dir, math.MaxInt) {
			names = append(names, entry.Name())
		}
	}
	seen, now := make(map[string]fileState, len(names)), time.Now()
	for _, name := range names {
		path := filepath.Join(dir, name)
		current := stampOf(path)
		if current == (stamp{}) {
			continue
		}
		next := fileState{current, current.tooRecent(now)}
		seen[name] = next
		if op := difference(item.seen[name], next); op != 0 && item.seen != nil {
			events = append(events, fsnotify.Event{Name: path, Op: op})
		}
	}
	for name := range item.seen {
		if _, still := seen[name]; !still {
			events = append(events, fsnotify.Event{Name: filepath.Join(dir, name), Op: fsnotify.Remove})
		}
	}
	item.seen = seen
	return events
}

func difference(before, after fileState) fsnotify.Op {
	switch {
	case before.stamp == after.stamp && (!before.racy || after.racy):
		return 0
	case before.stamp == stamp{}:
		return fsnotify.Create
	default:
		// Inodes are reused, so even a link that looks rewritten may be new.
		return fsnotify.Rename
	}
}
