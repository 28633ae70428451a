package query

import (
	"context"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/view"
)

type plainRunner struct{}

func (plainRunner) Go(work func(context.Context)) error {
	go work(context.Background())
	return nil
}

func TestAnAnswerIsWorkedOutOnceForEachVersion(t *testing.T) {
	var m Memo[int, string]
	settle := func(version int, work func(context.Context) (string, error)) view.Answer[string] {
		m.Question(plainRunner{}, "key", version, work).Ask(0)
		<-m.jobs["key"].done
		return m.Question(plainRunner{}, "key", version, nil).Ask(0)
	}
	if got := settle(1, func(context.Context) (string, error) { return "first", nil }); got.Value != "first" || got.Pending {
		t.Errorf("got %+v", got)
	}

	overtaken := make(chan struct{})
	second := m.Question(plainRunner{}, "key", 2, func(ctx context.Context) (string, error) {
		defer close(overtaken)
		<-ctx.Done()
		return "too late", nil
	})
	if second.Started() {
		t.Error("the first version counts as the second")
	}
	if got := second.Ask(0); got.Value != "first" || !got.Pending {
		t.Errorf("while the second is worked out, got %+v", got)
	}
	got := settle(3, func(context.Context) (string, error) {
		<-overtaken
		panic("oops")
	})
	if got.Value != "" || got.Err == nil || !strings.Contains(got.Err.Error(), "oops") {
		t.Errorf("after a panic, got %+v", got)
	}
}
