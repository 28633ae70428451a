package clang

import (
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// With its headers precompiled, a pass takes little longer than preprocessing it. So where a core is
// spare, the first pass starts beside the preprocessor, with the header that served it last time.
// Its result counts only if the preprocessor then leads to the same header.

// headStart is such a run. If nothing asks for it, it ends with the attempt's process group.
type headStart struct {
	header   *precompiled
	cancel   context.CancelFunc
	observed func(ptrace.Report)
	done     chan struct{} // closed once the fields below are set
	out      *toolchain.Outcome
	err      error
}

func (s *session) lastPrefixKey() digest.Sum {
	return s.memoKey("clang last prefix", []string{s.job.Source})
}

// startAhead gives first, which is step 0, a head start.
func (s *session) startAhead(ctx context.Context, first step) {
	names, found := s.build.Memo.Recall(s.lastPrefixKey())
	if !found {
		return
	}
	prefix := strings.Fields(string(names))
	path, _ := s.build.PCHs.Find(s.headerKey(first, prefix))
	if path == "" {
		return
	}
	h := &headStart{header: &precompiled{path, prefix}, done: make(chan struct{})}
	ctx, h.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.ahead = h
	// If it ended before the preprocessor, its sources would count byte for byte, as a wrapper's do. So wait reports what it did.
	runner := s.quietRunner()
	h.observed, runner.Observed = runner.Observed, nil
	go func() {
		defer close(h.done)
		h.out, h.err = s.runListing(ctx, runner, 0, first.with(h.header.options()...))
	}()
}

// checkHeadStart is told step 0's header. It ends a head start with another, and notes this one for next time.
func (s *session) checkHeadStart(header *precompiled) {
	if h := s.ahead; h != nil {
		if header != nil && h.header.path == header.path && slices.Equal(h.header.prefix, header.prefix) {
			return
		}
		h.cancel()
		<-h.done
		s.ahead = nil
	}
	if header != nil {
		s.build.Memo.Remember(s.lastPrefixKey(), []byte(strings.Join(header.prefix, " ")), ptrace.Report{})
	}
}

// wait returns the outcome, and only now tells the engine what the run did.
func (h *headStart) wait(ctx context.Context) (*toolchain.Outcome, error) {
	defer context.AfterFunc(ctx, h.cancel)()
	<-h.done
	if h.err == nil {
		h.observed(h.out.Run)
	}
	return h.out, h.err
}
