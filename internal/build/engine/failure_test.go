package engine_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

func TestAnErrorInTheSourceIsRememberedUntilRetried(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": kernel})
	ran := l.withSpies()
	first, again := l.build(), l.engine.NewChecker().Check(l.request())
	l.expect(first, engine.Failed, model.Compiled)
	l.expect(again, engine.Failed, model.Hit)
	if !bytes.Equal(first.Log(), again.Log()) || first.Exit.Code != again.Exit.Code || ran() != "cicc" {
		t.Errorf("it gave %d:\n%s\nand at first %d:\n%s", again.Exit.Code, again.Log(), first.Exit.Code, first.Log())
	}
	retry := l.request()
	retry.Force = true
	result, err := l.engine.Build(t.Context(), retry)
	must(t, err)
	if l.expect(result, engine.Failed, model.Compiled); ran() != "cicc" {
		t.Error("the retry did not run cicc")
	}
}

func TestAFailureOfTheMachineIsNeverRemembered(t *testing.T) {
	t.Parallel()
	const complaint = "echo 'k.cu(1): error: so far' >&2; "
	for name, fault := range map[string]string{
		"killed":        complaint + "kill -9 $$",
		"out of memory": complaint + "echo 'Catastrophic error: out of memory' >&2; exit 1",
		"no position":   "echo 'cicc: error: no licence' >&2; exit 1",
		"disk full":     complaint + "echo 'No space left on device' >&2; exit 1",
		"hung":          complaint + "sleep 600",
		"cancelled":     "echo cancel; sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, nvcc, files{"k.cu": one + kernel, "../fault": fault})
			l.withSpies()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			req := l.request()
			switch name {
			case "hung":
				req.Timeout = 3 * time.Second
			case "cancelled":
				req.Live = writerFunc(func() { cancel() })
			}
			result, err := l.engine.Build(ctx, req)
			_, full := errors.AsType[*cache.WriteError](err)
			switch {
			case name == "disk full" && full, name == "cancelled" && errors.Is(err, context.Canceled):
			case err != nil || result.Status != engine.Failed || name == "hung" && !strings.Contains(string(result.Log()), "timed out after 3s"):
				t.Fatalf("got %+v, %v", result, err)
			}
			l.shell("rm -f ../fault")
			l.expect(l.build(), engine.Good, model.Compiled)
		})
	}
}

// writerFunc is called when anything is written.
type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	if len(p) > 0 {
		f()
	}
	return len(p), nil
}

func TestAFailedPreprocessIsNeverRemembered(t *testing.T) {
	t.Parallel()
	for _, c := range []compiler{nvcc, clang} {
		l := newLab(t, c, files{"k.cu": including(`"c.h"`)})
		result := l.build()
		_, watched := result.Record.Paths()
		if !result.Incomplete || !strings.Contains(strings.Join(watched, "\n"), l.root+"/c.h") {
			t.Errorf("%s: the missing header is not among %q", c.name, watched)
		}
		l.expect(l.engine.NewChecker().Check(l.request()), engine.Missing, "")
	}
}

func TestRequestsForOneKeyShareOneCompile(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": one + kernel})
	ran := l.withSpies()
	var group sync.WaitGroup
	for range 4 {
		req := l.request()
		group.Go(func() {
			if result, err := engine.New(l.store).Build(t.Context(), req); err != nil || result.Status != engine.Good {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
	group.Wait()
	if got := ran(); got != "cicc ptxas" {
		t.Errorf("ran %s", got)
	}
}

func TestAnArtifactThatWasFoundWholeIsReadAgainOnceItChanges(t *testing.T) {
	t.Parallel()
	l := newLab(t, clang, files{"k.cu": one + kernel})
	artifact := l.store.Path(l.build().Artifact)
	waitUntilTrusted(time.Now())
	for range 2 { // The first check stores the artifact's status, and the second goes by it.
		l.expect(engine.New(l.store).NewChecker().Check(l.request()), engine.Good, model.Hit)
	}
	l.shell("f='" + artifact + "'; touch -r $f ../time; chmod u+w $f; printf X | dd of=$f bs=1 seek=5 conv=notrunc; chmod u-w $f; touch -r ../time $f")
	if miss := engine.New(l.store).NewChecker().Check(l.request()); miss.Status != engine.Missing || miss.Cause != engine.Lost {
		t.Errorf("a damaged artifact with its old size and time gave %+v", miss)
	}
}

func TestEveryDamagedFileIsAMissWithACause(t *testing.T) {
	t.Parallel()
	l := newLab(t, clang, files{"k.cu": "#warning mind\n" + one + kernel}, "-MD", "-MF", "../k.d")
	want := l.seen(l.build())
	for _, pattern := range []string{"entries/manifest/*/*", "entries/result/*/*", "blobs/*/*"} {
		for _, damage := range []string{"truncate -s -1 $f", "printf X | dd of=$f bs=1 seek=5 conv=notrunc"} {
			l.shell("for f in ../cache/v1/" + pattern + "; do chmod u+w $f; " + damage + "; done")
			miss := l.engine.NewChecker().Check(l.request())
			if miss.Status != engine.Missing || miss.Cause != engine.Lost || !strings.Contains(miss.Reason, "truncated") && !strings.Contains(miss.Reason, "altered") {
				t.Errorf("%s, %s: got %+v", pattern, damage, miss.Miss)
			}
			if got := l.seen(l.build()); got != want {
				t.Errorf("%s, %s: got %v, want %v", pattern, damage, got, want)
			}
			l.expect(l.engine.NewChecker().Check(l.request()), engine.Good, model.Hit)
		}
	}
}
