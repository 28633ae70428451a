package watcher

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

// maxUnread bounds the memory that an absent reader costs. Past it, checking
// everything is no slower than going through the paths.
const maxUnread = 500_000

// loop is the one goroutine that owns the watches and the unsettled changes.
type loop struct {
	*Watcher
	set       *watchSet
	debouncer *debouncer
	events    <-chan fsnotify.Event
	overflows chan struct{}

	timer  *time.Timer
	wakeAt time.Time // zero while the timer is off
	unread Batch
}

func (l *loop) run() {
	defer close(l.batches)
	l.timer = time.NewTimer(0)
	defer l.timer.Stop()
	for {
		var reader chan Batch
		if l.unread.Rescan || len(l.unread.Paths) > 0 {
			reader = l.batches
		}
		select {
		case event, ok := <-l.events:
			if !ok {
				return
			}
			l.set.handle(event)
		case pass := <-l.set.poller.passes:
			for _, event := range pass.events {
				l.set.handle(event)
			}
			l.debouncer.awaitingPoll = pass.again
		case <-l.overflows:
			l.debouncer.noteOverflow()
		case request := <-l.requests:
			added := l.set.follow(request.folders)
			l.publishMode()
			request.added <- added
		case <-l.timer.C:
			l.wakeAt = time.Time{}
			l.tick()
			continue
		case reader <- l.unread:
			l.unread = Batch{}
		case <-l.stop:
			return
		}
		if !l.debouncer.idle() {
			l.wakeBy(time.Now().Add(saveQuiet))
		}
	}
}

func (l *loop) wakeBy(t time.Time) {
	if l.wakeAt.IsZero() || t.Before(l.wakeAt) {
		l.wakeAt = t
		l.timer.Reset(time.Until(t))
	}
}

func (l *loop) tick() {
	due, next := l.debouncer.check(time.Now(), len(l.events) > 0)
	if due {
		// Watches are mended first: whatever they miss meanwhile then happened
		// before the reader looks.
		if l.debouncer.overflowed {
			l.set.rewatchAll()
		}
		l.set.recrawlLinks()
		l.publishMode()
		l.deliver(l.debouncer.take())
	}
	if !l.debouncer.idle() {
		l.wakeBy(next)
	}
}

func (l *loop) deliver(batch Batch) {
	paths := append(l.unread.Paths, batch.Paths...)
	slices.Sort(paths)
	l.unread = Batch{slices.Compact(paths), l.unread.Rescan || batch.Rescan}
	if len(l.unread.Paths) > maxUnread {
		l.unread = Batch{Rescan: true}
	}
}

func (l *loop) publishMode() {
	mode := l.set.mode()
	l.mode.Store(&mode)
}

// watchErrors has its own goroutine because fsnotify can send an error while
// holding the lock that adding a watch needs.
func (l *loop) watchErrors(errs <-chan error) {
	for err := range errs {
		if errors.Is(err, syscall.EINVAL) {
			continue // it removed the watch of a renamed folder that is already gone
		}
		select {
		case l.overflows <- struct{}{}:
		default:
		}
	}
}
