package web

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/rebuild"
)

const (
	// patience lets a quick answer be in the first paint, with no flicker of "working".
	patience = 60 * time.Millisecond
	// answerLife is how long work goes on, and its answer is kept, once no page asks for it.
	answerLife = 2 * maxIdleRest
)

// answers works out the slow parts of pages in the background, each once for all who look at it.
type answers[T comparable] struct {
	mu   sync.Mutex
	jobs map[string]*job[T]
}

// version is what an answer rests on. A request that comes with another is worked out again.
type version struct {
	kernel *model.Kernel
	setup  *model.Setup
	text   string
}

type job[T comparable] struct {
	version version
	answer  view.Answer[T]
	cancel  context.CancelFunc
	done    <-chan struct{}
	expiry  *time.Timer
}

// ask returns the answer as far as it is known, and tells the page if that is not the end.
func (a *answers[T]) ask(loop *rebuild.Loop, p *view.Page, key string, v version, work func(context.Context) (T, error)) view.Answer[T] {
	a.mu.Lock()
	q := a.find(key)
	isNew := q.done == nil || q.version != v
	if isNew {
		a.start(loop, q, v, work)
	}
	done := q.done
	a.mu.Unlock()
	if isNew {
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	p.Waiting = p.Waiting || q.answer.Pending
	return q.answer
}

// later is ask for work that is not worth working on yet. It gives the old answer, as pending.
func (a *answers[T]) later(key string) view.Answer[T] {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.find(key)
	q.cancel()
	q.done, q.answer.Pending = nil, true
	return q.answer
}

func (a *answers[T]) find(key string) *job[T] {
	if q := a.jobs[key]; q != nil && q.expiry.Stop() {
		q.expiry.Reset(answerLife)
		return q
	}
	q := &job[T]{cancel: func() {}}
	q.expiry = time.AfterFunc(answerLife, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		q.cancel()
		if a.jobs[key] == q {
			delete(a.jobs, key)
		}
	})
	if a.jobs == nil {
		a.jobs = map[string]*job[T]{}
	}
	a.jobs[key] = q
	return q
}

func (a *answers[T]) start(loop *rebuild.Loop, q *job[T], v version, work func(context.Context) (T, error)) {
	q.cancel()
	ctx, cancel := context.WithCancel(context.Background())
	q.version, q.cancel, q.done, q.answer.Pending = v, cancel, ctx.Done(), true
	// It fails only when kdev is stopping, and then nobody waits for the answer.
	_ = loop.Go(func(running context.Context) {
		defer context.AfterFunc(running, cancel)()
		value, err := contain(ctx, work)
		a.mu.Lock()
		defer a.mu.Unlock()
		if ctx.Err() == nil {
			q.answer = view.Answer[T]{Value: value, Err: err}
		}
		cancel()
	})
}

// contain does for background work what net/http does for a handler: a bug costs one answer, and not the server.
func contain[T comparable](ctx context.Context, work func(context.Context) (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in kdev, worth reporting: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}
