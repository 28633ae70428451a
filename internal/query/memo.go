package query

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/view"
)

// answerLife is how long work goes on, and its answer is kept, once nobody asks for it.
// Whoever wants an answer asks again at least twice as often.
const answerLife = 10 * time.Second

// runner runs work in the background, until kdev stops.
type runner func(work func(context.Context)) error

// memo works out answers in the background, each once for all who ask. The zero value is ready.
type memo[T any] struct {
	mu   sync.Mutex
	jobs map[string]*job[T]
}

// version is what an answer rests on. A question that comes with another is worked out again.
// A snapshot keeps the pointer of a kernel or setup that has not changed, so those compare cheaply.
type version struct {
	kernel *model.Kernel
	setup  *model.Setup
	text   string
}

// job is the work under one key. Its answer outlives a change of version, as pending.
type job[T any] struct {
	version version
	answer  view.Answer[T]
	cancel  context.CancelFunc
	done    <-chan struct{} // nil until work starts
	expiry  *time.Timer
}

// question is work that may be asked for.
type question[T any] struct {
	memo    *memo[T]
	key     string
	version version
	work    func(context.Context) (T, error)
}

// question describes some work, and starts nothing.
func (m *memo[T]) question(key string, v version, work func(context.Context) (T, error)) question[T] {
	return question[T]{m, key, v, work}
}

// ask returns the answer as far as it is known. If it has to start the work, it waits for that no longer than patience.
func (q question[T]) ask(run runner, patience time.Duration) view.Answer[T] {
	q.memo.mu.Lock()
	j := q.memo.find(q.key)
	isNew := j.done == nil || j.version != q.version
	if isNew {
		q.start(run, j)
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

// started reports whether the work is done or under way, so that ask would start none.
func (q question[T]) started() bool {
	q.memo.mu.Lock()
	defer q.memo.mu.Unlock()
	j := q.memo.jobs[q.key]
	return j != nil && j.done != nil && j.version == q.version
}

// postpone ends the work, and gives the old answer as pending.
func (q question[T]) postpone() view.Answer[T] {
	q.memo.mu.Lock()
	defer q.memo.mu.Unlock()
	j := q.memo.find(q.key)
	j.cancel()
	j.done, j.answer.Pending = nil, true
	return j.answer
}

// find returns the job of a key, which may be new, and renews its life. m.mu is held.
func (m *memo[T]) find(key string) *job[T] {
	if j := m.jobs[key]; j != nil && j.expiry.Stop() {
		j.expiry.Reset(answerLife)
		return j
	}
	j := &job[T]{cancel: func() {}}
	j.expiry = time.AfterFunc(answerLife, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		j.cancel()
		if m.jobs[key] == j {
			delete(m.jobs, key)
		}
	})
	if m.jobs == nil {
		m.jobs = map[string]*job[T]{}
	}
	m.jobs[key] = j
	return j
}

func (q question[T]) start(run runner, j *job[T]) {
	j.cancel()
	ctx, cancel := context.WithCancel(context.Background())
	j.version, j.cancel, j.done, j.answer.Pending = q.version, cancel, ctx.Done(), true
	// It fails only when kdev is stopping, and then nobody waits for the answer.
	_ = run(func(running context.Context) {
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
