package nvrtc

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

type session struct {
	unit
	build toolchain.BuildEnv
	pool  *Pool

	cold   *worker // started when first needed
	source []byte  // as Preprocess saw it
	files  fileSet // that Preprocess entered; nil if it gave no listing of its own
	heavy  bool    // its headers are worth precompiling
	ahead  *run    // the compile that a warm worker made in place of preprocessing
}

// start reads the source, and has a worker without precompiled headers ready.
func (s *session) start() (err error) {
	if s.source, err = s.read(); err == nil && s.cold == nil {
		s.cold, err = startWorker(s.unit, s.build.Group, s.build.Scratch)
	}
	return err
}

// newPreprocessed holds what is known of a unit before any listing.
func newPreprocessed(u unit) *toolchain.Preprocessed {
	pre := &toolchain.Preprocessed{Plan: u.Args, Defines: u.Search.Defines, Rereads: true}
	pre.Tools = append(builtins(u.Program), u.Program)
	return pre
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	s.ahead, s.files = nil, nil
	// With its headers precompiled, a whole compile takes less time than preprocessing without.
	if s.pool != nil && !s.pool.isSlow(s.Source) {
		if r, pre := s.compileWarm(ctx); r != nil {
			s.ahead = r
			return pre, nil
		}
	}
	if s.start() != nil {
		return nil, toolchain.ErrUnknownPlan // Compile says why.
	}
	listing, err := s.cold.preprocess(ctx, s.unit, s.source)
	if err != nil {
		s.cold = nil
	}
	if len(listing) == 0 {
		return nil, toolchain.ErrUnknownPlan
	}
	pre := newPreprocessed(s.unit)
	observe(pre, s.unit, s.build.Roots, listing)
	if pre.Failed = !isComplete(listing); !pre.Failed {
		s.files, s.heavy = filesOf(listing), len(listing) >= heavyListing
	}
	return pre, nil
}

// compileWarm returns nil unless a warm worker has the source's headers.
func (s *session) compileWarm(ctx context.Context) (*run, *toolchain.Preprocessed) {
	r, prefix := s.pool.compile(ctx, s.unit)
	if r == nil {
		return nil, nil
	}
	pre := prefix.resume(s.unit)
	observe(pre, s.unit, s.build.Roots, r.listing)
	pre.Failed = !isComplete(r.listing)
	return r, pre
}

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	r := s.ahead
	if r == nil && s.heavy && s.pool != nil {
		if r, _ = s.pool.compile(ctx, s.unit); r == nil {
			s.pool.requestWorker(s.unit, s.build.Roots)
		}
	}
	if r == nil {
		var err error
		if r, err = s.compileCold(ctx); err != nil {
			return s.failed(ctx, err)
		}
	}
	// A header that came and went during the compile shows only here.
	inputsChanged := s.files != nil && !s.files.covers(filesOf(r.listing))
	s.build.Show(r.Log)
	out := &toolchain.Outcome{Stderr: r.Log, InputsChanged: inputsChanged}
	if !r.OK {
		out.Exit.Code = 1
		return out, nil
	}
	return out, os.WriteFile(s.build.Output, r.Output, 0o600)
}

func (s *session) compileCold(ctx context.Context) (*run, error) {
	if err := s.start(); err != nil {
		return nil, err
	}
	if s.files == nil {
		return s.cold.call(ctx, s.unit, s.source)
	}
	return s.cold.call(ctx, s.unit, s.source, s.cold.listed())
}

// failed turns a crash or an unreadable source into a failed compile.
func (s *session) failed(ctx context.Context, err error) (*toolchain.Outcome, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	out := &toolchain.Outcome{Exit: proc.Exit{Code: 1}, Stderr: fmt.Appendf(nil, "kdev: error: %v\n", err)}
	if crashed, ok := errors.AsType[*crash](err); ok && !crashed.exit.OK() {
		out.Exit = crashed.exit
	}
	s.build.Show(out.Stderr)
	return out, nil
}
