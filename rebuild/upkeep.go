package rebuild

import (
	"log/slog"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// upkeep is what the loop owes the cache: its counters, its size cap, and a retry after a refused write.
type upkeep struct {
	tally    engine.Tally
	grown    bool
	timerSet bool

	notice model.Notice // set while the cache refuses writes
	// stranded are the kernels that could not be built because of that.
	stranded []*kernelState
}

const (
	// tidyDelay keeps upkeep out of the way of a save's verdict.
	tidyDelay = 500 * time.Millisecond
	// retryInterval is how often a cache that refused a write is tried again.
	retryInterval = 2 * time.Second
)

func (u *upkeep) count(result *engine.Result) {
	if u.tally == nil {
		u.tally = engine.Tally{}
	}
	u.tally.Add(result)
}

// take returns what has come due since it was last called.
func (u *upkeep) take() (tally engine.Tally, grown bool) {
	tally, grown = u.tally, u.grown
	u.tally, u.grown = nil, false
	return tally, grown
}

func (l *Loop) tidySoon(grown bool) {
	u := &l.upkeep
	u.grown = u.grown || grown
	if u.timerSet || !l.options.Watch {
		return
	}
	u.timerSet = true
	l.after(max(tidyDelay, time.Duration(len(l.kernels.sorted))*time.Millisecond), func() {
		u.timerSet = false
		tally, grown := u.take()
		l.workers.Go(func() { l.Workspace().Upkeep().Tidy(tally, grown) })
	})
}

// cacheTrouble shows a refused write once, and tries the cache until it takes one again.
func (l *Loop) cacheTrouble(err error) {
	if l.upkeep.notice.Text == "" {
		l.upkeep.notice = model.Notice{Text: err.Error(), Problem: true}
		l.after(retryInterval, l.retryCache)
	}
}

func (l *Loop) retryCache() {
	l.workers.Go(func() {
		if err := l.Workspace().Upkeep().ProbeCache(); err != nil {
			slog.Debug("the cache still refuses writes", "error", err)
			l.after(retryInterval, l.retryCache)
			return
		}
		l.post(func() {
			waiting := lists.Keep(l.kernels.sorted, func(s *kernelState) bool {
				return s.phase == stale && slices.Contains(l.upkeep.stranded, s)
			})
			l.upkeep.notice, l.upkeep.stranded = model.Notice{}, nil
			l.outdate(l.newChangeSet(), waiting, func(*kernelState) string { return "the cache is mended" })
		})
	})
}
