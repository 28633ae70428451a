package sources

import (
	"context"
	"time"

	"github.com/kdev-tools/kdev/internal/sys/notify"
)

// poller repeats work that no file event announces. The more that costs, the longer it rests.
type poller struct {
	shortest, longest time.Duration
	factor            time.Duration // of a rest to the work before it
	wake              notify.Flag   // cuts a rest short
}

func newPoller(shortest, longest time.Duration, factor int) *poller {
	return &poller{shortest, longest, time.Duration(factor), notify.NewFlag()}
}

// run calls work after each rest, until ctx ends.
func (p *poller) run(ctx context.Context, work func(woken bool)) {
	for rest := p.shortest; ; {
		woken := false
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
			woken = true
		case <-time.After(rest):
		}
		start := time.Now()
		work(woken)
		rest = min(max(p.shortest, p.factor*time.Since(start)), p.longest)
	}
}
