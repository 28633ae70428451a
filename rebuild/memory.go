package rebuild

import (
	"cmp"
	"log/slog"
	"time"
)

const (
	// usualPeak is what a compile that was never measured is taken to need.
	usualPeak = 512 << 20
	// rampUp is how long a compile may take to claim its memory.
	rampUp = 10 * time.Second
	// readingLife is how long the scheduler goes by one reading of the free memory.
	readingLife = 100 * time.Millisecond
)

// memoryGauge holds the last reading of the free memory. A worker takes each, as that reads files.
type memoryGauge struct {
	free    int64
	known   bool
	taken   time.Time // zero once a compile has ended, and so freed its memory
	wanted  bool      // a kernel waits for the next reading
	reading bool      // a worker is taking it
}

// current reports whether the last reading will do. If it will not, the loop takes another.
func (g *memoryGauge) current() bool {
	g.wanted = time.Since(g.taken) > readingLife
	return !g.wanted
}

// measureMemory takes a reading, and then runs an event on the loop's goroutine.
func (l *Loop) measureMemory(then func()) {
	g := &l.scheduler.memory
	l.workers.Go(func() {
		free, known := l.options.Builder.FreeMemory()
		l.post(func() {
			g.free, g.known, g.taken, g.wanted = free, known, time.Now(), false
			then()
		})
	})
}

// fitsMemory reports whether one more compile leaves the machine clear of swapping. One always may run.
func (q *scheduler) fitsMemory(s *kernelState) bool {
	if q.count(Here) == 0 {
		return true
	}
	free := q.memory.free
	for _, t := range q.tasks {
		if t.site == Here && time.Since(t.started) < max(rampUp, t.usual) {
			free -= t.peakMemory
		}
	}
	fits := !q.memory.known || free > cmp.Or(s.peakMemory, usualPeak)
	if !fits {
		slog.Debug("waiting for memory", "kernel", s.kernel.Name, "free", free)
	}
	return fits
}
