package web

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/notify"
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
	wake    notify.Flag           // asks for a frame although there is no new snapshot
	frame   notify.Latest[*frame] // nil before the first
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
		f.wake.Raise()
	}
}

// subscribe returns the feed of an address, which runs until all have left it.
func (s *server) subscribe(a view.Address) (f *feed, leave func()) {
	h, key := &s.hub, a.String()
	h.mu.Lock()
	defer h.mu.Unlock()
	f = h.feeds[key]
	if f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{stop: stop, wake: notify.NewFlag()}
		h.feeds[key] = f
		go s.draw(ctx, f, a)
	}
	f.clients++
	return f, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		f.clients--
		if f.clients == 0 {
			f.stop()
			delete(h.feeds, key)
		}
	}
}

func (s *server) draw(ctx context.Context, f *feed, a view.Address) {
	for ctx.Err() == nil {
		snapshot, outdated := s.loop.Snapshot()
		page := s.queries.Page(snapshot, a)
		start := time.Now()
		var html strings.Builder
		if ui.Live(page).Render(ctx, &html) == nil {
			f.publish(newFrame(html.String()))
		}
		busy, idle := rests(time.Since(start))
		if page.Moving() {
			idle = movingRest
		}
		time.Sleep(busy)
		select {
		case <-ctx.Done():
		case <-outdated:
		case <-f.wake:
		case <-time.After(idle):
		}
	}
}

func (f *feed) publish(next *frame) {
	if last, _ := f.frame.Load(); last == nil || !slices.Equal(last.pieces, next.pieces) {
		f.frame.Store(next)
	}
}

// rests returns how long to rest after work that took some time: at least, which keeps it to a fifth of a core, and at most.
func rests(cost time.Duration) (busy, idle time.Duration) {
	return max(4*cost, minRest), min(max(200*cost, minIdleRest), maxIdleRest)
}
