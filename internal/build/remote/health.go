package remote

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// rest is how long a server is left alone after a fault.
const rest = time.Minute

// direction is a use of a server that can fail by itself: many let anyone read, and few write.
type direction string

const (
	download direction = "download"
	upload   direction = "upload"
)

// health turns any number of faults into one notice and one delay.
type health struct {
	host string
	// dir, if set, holds a file for each direction that failed, for the processes that come after.
	dir string

	mu      sync.Mutex
	failed  map[direction]time.Time
	notice  string
	about   direction
	since   time.Time
	changed func()
}

func newHealth(host, dir string) *health {
	h := &health{host: host, dir: dir, failed: map[direction]time.Time{}, changed: func() {}}
	for _, d := range []direction{download, upload} {
		if info, err := os.Stat(filepath.Join(dir, string(d))); dir != "" && err == nil {
			h.failed[d] = info.ModTime()
		}
	}
	return h
}

// allows is false for uploads too while downloads rest.
func (h *health) allows(d direction) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.failed[download]).Abs() >= rest && time.Since(h.failed[d]).Abs() >= rest
}

// note takes in how a transfer ended.
func (h *health) note(d direction, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var consequence string
	switch {
	case err == nil || errors.Is(err, errAbsent):
		if h.notice != "" && h.about == d && time.Since(h.since) >= rest {
			h.notice = ""
			h.changed()
		}
		return
	case errors.Is(err, errDamaged): // That wastes no time, and the next upload mends it.
		consequence = "it was not used"
	case d == download:
		consequence = "kdev builds without it, and tries again in a minute"
		h.suspend(d)
	default:
		consequence = "kdev uploads nothing for a minute (to stop trying, set " + readOnlyVariable + "=1)"
		h.suspend(d)
	}
	h.since = time.Now()
	if h.notice == "" {
		h.notice, h.about = fmt.Sprintf("the shared cache at %s %v; %s", h.host, err, consequence), d
		h.changed()
	}
}

func (h *health) suspend(d direction) {
	h.failed[d] = time.Now()
	if h.dir != "" {
		_ = os.WriteFile(filepath.Join(h.dir, string(d)), nil, 0o600) // Without it, the next process finds out for itself.
	}
}
