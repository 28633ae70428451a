package web

import (
	"context"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/view"
)

func TestAnAnswerIsWorkedOutOnceForEachVersion(t *testing.T) {
	t.Parallel()
	s := newSite(t, files{})
	var a answers[string]
	settle := func(v version, work func(context.Context) (string, error)) view.Answer[string] {
		a.ask(s.loop, &view.Page{}, "key", v, work)
		<-a.jobs["key"].done
		return a.ask(s.loop, &view.Page{}, "key", v, nil)
	}
	if got := settle(version{text: "1"}, func(context.Context) (string, error) { return "first", nil }); got.Value != "first" || got.Pending {
		t.Errorf("got %+v", got)
	}

	page, overtaken := &view.Page{}, make(chan struct{})
	got := a.ask(s.loop, page, "key", version{text: "2"}, func(ctx context.Context) (string, error) {
		defer close(overtaken)
		<-ctx.Done()
		return "too late", nil
	})
	if got.Value != "first" || !got.Pending || !page.Waiting {
		t.Errorf("while the second is worked out, got %+v", got)
	}
	got = settle(version{text: "3"}, func(context.Context) (string, error) {
		<-overtaken
		panic("oops")
	})
	if got.Value != "" || got.Err == nil || !strings.Contains(got.Err.Error(), "oops") {
		t.Errorf("after a panic, got %+v", got)
	}
}
