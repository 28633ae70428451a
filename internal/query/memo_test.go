package query

import (
	"context"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/view"
)

func plainRunner(work func(context.Context)) error {
	go work(context.Background())
	return nil
}

func TestAnAnswerIsWorkedOutOnceForEachVersion(t *testing.T) {
	var m memo[string]
	answerTo := func(v string, work func(context.Context) (string, error)) view.Answer[string] {
		m.question("key", version{text: v}, work).ask(plainRunner, 0)
		<-m.jobs["key"].done
		return m.question("key", version{text: v}, nil).ask(plainRunner, 0)
	}
	if got := answerTo("1", func(context.Context) (string, error) { return "first", nil }); got.Value != "first" || got.Pending {
		t.Errorf("got %+v", got)
	}

	overtaken := make(chan struct{})
	second := m.question("key", version{text: "2"}, func(ctx context.Context) (string, error) {
		defer close(overtaken)
		<-ctx.Done()
		return "too late", nil
	})
	if second.started() {
		t.Error("the first version counts as the second")
	}
	if got := second.ask(plainRunner, 0); got.Value != "first" || !got.Pending {
		t.Errorf("while the second is worked out, got %+v", got)
	}
	got := answerTo("3", func(context.Context) (string, error) {
		<-overtaken
		panic("oops")
	})
	if got.Value != "" || got.Err == nil || !strings.Contains(got.Err.Error(), "oops") {
		t.Errorf("after a panic, got %+v", got)
	}
}
