// Package parallel spreads many short pieces of work over the CPUs.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// batch makes a goroutine's share worth its start, even if each piece is one system call.
const batch = 64

// Each calls work with every number below n, and returns when all calls have. The caller's goroutine
// takes part, and does a short list alone.
func Each(n int, work func(i int)) {
	var next atomic.Int64
	take := func() {
		for from := int(next.Add(batch)) - batch; from < n; from = int(next.Add(batch)) - batch {
			for i := from; i < min(from+batch, n); i++ {
				work(i)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(n/batch, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(take)
	}
	take()
	helpers.Wait()
}
