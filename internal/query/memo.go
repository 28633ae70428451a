package query

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/view"
)

// answerLife is how long work goes on, and its answer is kept, once nobody asks for it.
// Whoever wants an answer asks again at least twice as often.
const answerLife = 10 * time.Second

// Runner runs work in the background, until kdev stops.
type Runner interface {
	Go(work func(context.Context)) error
}

// Memo works out answers in the background, each once for all who ask. V is what an answer rests on:
// a question that comes with another is worked out again. The zero value is ready.
type Memo[V comparable, T any] struct {
	mu   sync.Mutex
	jobs map[string]*job[V, T]
}

type job[V comparable, T any] struct {
	version V
	answer  view.Answer[T]
	cancel  context.CancelFunc
	done    <-chan struct{} // nil until work starts
	expiry  *time.Timer
}

// Question is work that may be asked for.
type Question[V comparable, T any] struct {
	memo    *Memo[V, T]
	runner  Runner
	key     string
	version V
	work    func(context.Context) (T, error)
}

// Question describes some work, and starts nothing.
func (m *Memo[V, T]) Question(runner Runner, key string, version V, work func(context.Context) (T, error)) Question[V, T] {
	return Question[V, T]{m, runner, key, version, work}
}

// Ask returns the answer as far as it is known. If it has to start the work, it waits for that no longer than patience.
func (q Question[V, T]) Ask(patience time.Duration) view.Answer[T] {
	q.memo.mu.Lock()
	j := q.memo.find(q.key)
	isNew := j.done == nil || j.version != q.version
	if isNew {
		q.start(j)
	}
	done := j.done
	q.memo.mu.Unlock()
	if isNew && patience > 0 {
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
	q.memo.mu.Lock()
	defer q.memo.mu.Unlock()
	answer := j.answer
	answer.Pending = answer.Pending || j.version != q.version
	return answer
}

// Started reports whether the work is done or under way, so that Ask would start none.
func (q Question[V, T]) Started() bool {
	q.memo.mu.Lock()
	defer q.memo.mu.Unlock()
	j := q.memo.jobs[q.key]
	return j != nil && j.done != nil && j.version == q.version
}

// Postpone ends the work, and gives the old answer as pending.
func (q Question[V, T]) Postpone() view.Answer[T] { return q.memo.Postpone(q.key) }

// Postpone is Question.Postpone by a key.
func (m *Memo[V, T]) Postpone(key string) view.Answer[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	j := m.find(key)
	j.cancel()
	j.done, j.answer.Pending = nil, true
	return j.answer
}

func (m *Memo[V, T]) find(key string) *job[V, T] {
	if j := m.jobs[key]; j != nil && j.expiry.Stop() {
		j.expiry.Reset(answerLife)
		return j
	}
	j := &job[V, T]{cancel: func() {}}
	j.expiry = time.AfterFunc(answerLife, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		j.cancel()
		if m.jobs[key] == j {
			delete(m.jobs, key)
		}
	})
	if m.jobs == nil {
		m.jobs = map[string]*job[V, T]{}
	}
	m.jobs[key] = j
	return j
}

func (q Question[V, T]) start(j *job[V, T]) {
	j.cancel()
	ctx, cancel := context.WithCancel(context.Background())
	j.version, j.cancel, j.done, j.answer.Pending = q.version, cancel, ctx.Done(), true
	// It fails only when kdev is stopping, and then nobody waits for the answer.
	_ = q.runner.Go(func(running context.Context) {
		defer context.AfterFunc(running, cancel)()
		value, err := contain(ctx, q.work)
		q.memo.mu.Lock()
		defer q.memo.mu.Unlock()
		if ctx.Err() == nil {
			j.answer = view.Answer[T]{Value: value, Err: err}
		}
		cancel()
	})
}

// contain does for background work what net/http does for a handler: a bug costs one answer, and not the server.
func contain[T any](ctx context.Context, work func(context.Context) (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in kdev, worth reporting: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}
