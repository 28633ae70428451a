package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/compilerlog"
)

var errTimedOut = errors.New("the compiler timed out")

// limited applies the timeout for one run of the compiler.
func (a *attempt) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	if a.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, a.Timeout, errTimedOut)
}

func (a *attempt) preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	ctx, cancel := a.limited(ctx)
	defer cancel()
	pre, err := a.session.Preprocess(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		pre.Options = slices.Concat(pre.Options, a.Job.OptionFiles)
		a.libraries, pre.Tools = pre.Tools, nil
	}
	return pre, err
}

func (a *attempt) runCompiler(ctx context.Context) (*toolchain.Outcome, error) {
	ctx, cancel := a.limited(ctx)
	defer cancel()
	outcome, err := a.session.Compile(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return outcome, err
}

func (a *attempt) timedOut() *Result {
	return &Result{
		Status: Failed, Outcome: model.Compiled, Miss: a.miss, Duration: a.Timeout,
		Exit:   proc.Exit{Code: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL},
		Stderr: fmt.Appendf(nil, "kdev: error: the compiler timed out after %v; if it needs longer, raise timeout in kdev.toml\n", a.Timeout),
	}
}

// isRepeatable reports whether a failure will recur for as long as the inputs stay the same.
func (a *attempt) isRepeatable(result *Result) bool {
	if a.pre == nil || a.pre.Failed || a.whyIncomplete() != "" || result.Exit.Killed() || compilerlog.BlamesMachine(result.Log()) {
		return false
	}
	return slices.ContainsFunc(compilerlog.Parse(result.Log(), compilerlog.Tail), func(d model.Diagnostic) bool {
		return d.Severity == model.Error && slices.ContainsFunc(a.pre.Sources, func(path string) bool { return compilerlog.Tail(path) == d.File })
	})
}

// asWriteError gives a refused write in a scratch folder the cache's own message.
func (e *Engine) asWriteError(err error) error {
	cause, _ := errors.AsType[syscall.Errno](err)
	if cause == syscall.ENOSPC || cause == syscall.EDQUOT || cause == syscall.EFBIG || cause == syscall.EROFS {
		return &cache.WriteError{Dir: e.store.Dir(), Err: cause}
	}
	return err
}

// diskTrouble tells a compile that ran out of room in the cache from one that failed by itself.
func (a *attempt) diskTrouble(result *Result) error {
	for line := range bytes.Lines(bytes.ToLower(result.Log())) {
		for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
			// An excerpt of the source would go on after these words.
			if bytes.HasSuffix(bytes.TrimRight(line, "'.\n"), []byte(cause.Error())) {
				return &cache.WriteError{Dir: a.store.Dir(), Err: cause}
			}
		}
	}
	return nil
}

// pollInterval is how soon a background compile learns that someone waits for it.
const pollInterval = 50 * time.Millisecond

// requestBoost tells the holder of a lock when this build is in the foreground.
func (a *attempt) requestBoost(ctx context.Context, key cache.Key) {
	if a.Priority == proc.Background {
		select {
		case <-a.Boost:
		case <-ctx.Done():
			return
		}
	}
	a.store.RequestBoost(key)
}

// watchBoost raises the compile to the foreground once someone waits for it, until stop is called.
func (a *attempt) watchBoost(lock *cache.Lock) (stop func()) {
	if a.Priority != proc.Background {
		return func() {}
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for wanted := false; !wanted; {
			select {
			case <-quit:
				return
			case <-a.Boost:
				wanted = true
			case <-ticker.C:
				wanted = lock.BoostRequested()
			}
		}
		a.group.Boost()
	}()
	return func() {
		close(quit)
		<-done
	}
}
