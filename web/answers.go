package web

import (
	"context"
	"time"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/query"
	"github.com/kdev-tools/kdev/internal/view"
	"github.com/kdev-tools/kdev/rebuild"
)

// patience lets a quick answer be in the first paint, with no flicker of "working".
const patience = 60 * time.Millisecond

// answers holds the slow parts of pages that no editor asks for.
type answers[T comparable] struct{ memo query.Memo[version, T] }

// version is what an answer rests on. A request that comes with another is worked out again.
type version struct {
	kernel *model.Kernel
	setup  *model.Setup
	text   string
}

// ask returns the answer as far as it is known, and tells the page if that is not the end.
func (a *answers[T]) ask(loop *rebuild.Loop, p *view.Page, key string, v version, work func(context.Context) (T, error)) view.Answer[T] {
	return show(p, a.memo.Question(loop, key, v, work), false)
}

// later is ask for work that is not worth working on yet. It gives the old answer, as pending.
func (a *answers[T]) later(key string) view.Answer[T] { return a.memo.Postpone(key) }

// show asks a question for a page, or else postpones it.
func show[V, T comparable](p *view.Page, q query.Question[V, T], later bool) view.Answer[T] {
	if later {
		return q.Postpone()
	}
	answer := q.Ask(patience)
	p.Waiting = p.Waiting || answer.Pending
	return answer
}
