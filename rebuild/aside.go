package rebuild

import "context"

// Go runs a caller's work beside the loop. Close ends its context and waits for it,
// so that no compiler which it starts outlives the loop.
func (l *Loop) Go(work func(context.Context)) error {
	return l.do(func() { l.workers.Go(func() { work(l.ctx) }) })
}
