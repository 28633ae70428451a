package web

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/ui"
)

const (
	// minRest keeps a burst of snapshots to a rate that eyes and browsers can follow.
	minRest = 40 * time.Millisecond
	// movingRest is the pace of clocks and logs.
	movingRest = 200 * time.Millisecond
	// At rest, a view is drawn now and then for what no snapshot announces: ages, and other processes' counts.
	minIdleRest = time.Second
	maxIdleRest = 5 * time.Second
)

// feed draws one address for all the clients that show it. It never waits for any of them.
type feed struct {
	clients int // guarded by hub.mu
	stop    context.CancelFunc
	wake    chan struct{} // asks for a frame although there is no new snapshot

	mu       sync.Mutex
	frame    *frame // nil before the first
	outdated chan struct{}
}

// hub holds the feeds that have a client, by address.
type hub struct {
	mu    sync.Mutex
	feeds map[string]*feed
}

func (h *hub) redraw() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.feeds {
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

// subscribe returns the feed of an address, which runs until all have left it.
func (s *server) subscribe(a view.Address) (f *feed, leave func()) {
	h, key := &s.hub, a.String()
	h.mu.Lock()
	defer h.mu.Unlock()
	if f = h.feeds[key]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{stop: stop, wake: make(chan struct{}, 1), outdated: make(chan struct{})}
		h.feeds[key] = f
		go s.draw(ctx, f, a)
	}
	f.clients++
	return f, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if f.clients--; f.clients == 0 {
			f.stop()
			delete(h.feeds, key)
		}
	}
}

func (s *server) draw(ctx context.Context, f *feed, a view.Address) {
	for ctx.Err() == nil {
		snapshot, outdated := s.loop.Snapshot()
		page := s.page(snapshot, a)
		start := time.Now()
		var html strings.Builder
		if ui.Live(page).Render(ctx, &html) == nil {
			f.publish(newFrame(html.String()))
		}
		cost := time.Since(start)
		rest := min(max(200*cost, minIdleRest), maxIdleRest)
		if page.Moving() {
			rest = movingRest
		}
		// Drawing may take a fifth of a core at most.
		<-time.After(max(4*cost, minRest))
		select {
		case <-ctx.Done():
		case <-outdated:
		case <-f.wake:
		case <-time.After(rest):
		}
	}
}

func (f *feed) publish(next *frame) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frame == nil || !slices.Equal(f.frame.pieces, next.pieces) {
		close(f.outdated)
		f.frame, f.outdated = next, make(chan struct{})
	}
}

// latest returns the newest frame, and a channel that is closed when there is a newer one.
func (f *feed) latest() (*frame, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.frame, f.outdated
}
