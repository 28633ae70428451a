package clang

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// Most of a small kernel's compile goes into parsing the runtime's headers. A precompiled header
// holds Clang's own forced wrapper and a pass's prefix, forced in as well. That moves the prefix
// ahead of whatever the user wrote before it. If there is any such thing, the use is checked: with
// the prefix forced in, the source must preprocess to the same tokens. Whatever is in doubt is
// compiled again without.

// suitsPrecompiling rules out the jobs that would put the user's files into a precompiled header,
// or whose output tells of what is in it.
func suitsPrecompiling(job *toolchain.Job, p *plan) bool {
	return job.Language != lang.OpenCL && len(job.Search.Forced) == 0 && !p.has(func(w string) bool {
		return toolchain.HasPrefix(w, "-Wsystem-headers", "-Weverything", "-Wunused-macros", "-load", "-fplugin", "-add-plugin", "-imacros")
	})
}

// forcing returns the options that include a prefix before the source.
func forcing(prefix []string) (options []string) {
	for _, name := range prefix {
		options = append(options, "-include", name)
	}
	return options
}

// precompiling is the pass st over no source, with prefix forced in. It is the same for all kernels with the same flags.
func precompiling(st step, prefix []string) step {
	st = slices.DeleteFunc(st.frontEnd().withoutDepfile().without("-main-file-name"), func(w string) bool { return strings.HasPrefix(w, "-cuid=") })
	st = st.with(forcing(prefix)...)
	st[len(st)-1] = os.DevNull
	return st
}

func (s *session) memoKey(what string, words []string) digest.Sum {
	return digest.OfFields(slices.Concat([]string{what, s.job.Command.Dir}, words, s.job.Env, s.driver.Changes)...)
}

func (s *session) headerKey(st step, prefix []string) digest.Sum {
	return s.memoKey("clang pch", precompiling(st, prefix))
}

// precompiled is a precompiled header, and the names that were forced into it.
type precompiled struct {
	path   string
	prefix []string
}

func (h *precompiled) options() []string { return append(forcing(h.prefix), "-include-pch", h.path) }

// unsuitablePrefixKey names the note that a source changes its meaning when a prefix is moved.
func (s *session) unsuitablePrefixKey(prefix []string) digest.Sum {
	return s.memoKey("clang misfit", slices.Concat([]string{s.job.Source}, prefix))
}

// findPrecompiled returns the header for the longest start of step i's prefix that has one, or nil.
// It requests the one that would suit best.
func (s *session) findPrecompiled(ctx context.Context, i int) *precompiled {
	if s.build.PCHs == nil || !s.precompiles {
		return nil
	}
	job, driver := s.job, s.driver // The recipe may outlast the session.
	st, prefix := s.plan.steps[i], s.passes[i].prefix.names
	requested := false
	for n := len(prefix); n > 0 || n == 0 && st.after("-include") != ""; n-- {
		if _, unsuitable := s.build.Memo.Recall(s.unsuitablePrefixKey(prefix[:n])); unsuitable {
			continue
		}
		key := s.headerKey(st, prefix[:n])
		switch path, found := s.build.PCHs.Find(key); {
		case path != "":
			return &precompiled{path, prefix[:n]}
		case !found && !requested:
			requested = true
			s.pchBuilds.Go(s.build.PCHs.Request(ctx, key, func(ctx context.Context, build toolchain.BuildEnv) (*toolchain.Preprocessed, error) {
				return (&session{job: job, build: build, driver: driver}).precompile(ctx, precompiling(st, prefix[:n]), prefix[:n])
			}))
		}
	}
	return nil
}

// compileWith runs step i with a precompiled header. It returns nil where the result might differ from the plain one.
func (s *session) compileWith(ctx context.Context, i int, header *precompiled) (*toolchain.Outcome, error) {
	st, p, prefix := s.plan.steps[i], s.passes[i], header.prefix
	var out *toolchain.Outcome
	var moved pass
	source, _ := os.ReadFile(s.job.Source) // The compiler will report it.
	moves := len(prefix) > p.prefix.direct || !opensWith(source, prefix)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if i == 0 && s.ahead != nil {
			out, err = s.ahead.wait(groupCtx)
		} else {
			out, err = s.runListing(groupCtx, s.quietRunner(), i, st.with(header.options()...))
		}
		return err
	})
	if moves {
		group.Go(func() error { return moved.run(groupCtx, s.runner(), st.withoutDepfile().with(forcing(prefix)...)) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if moves && (!moved.ok || moved.tokens != p.tokens || moved.warnings != p.warnings) {
		s.build.Memo.Remember(s.unsuitablePrefixKey(prefix), []byte("misfit"), ptrace.Report{})
		return nil, nil
	}
	if !out.Exit.OK() || s.readOthers(i) || namesSystemHeader(out.Stderr, p.entered) {
		return nil, nil
	}
	return out, nil
}

// namesSystemHeader reports whether a log may tell how a precompiled file came to be included.
func namesSystemHeader(log []byte, entered []trace.Entered) bool {
	return len(log) > 0 && (bytes.Contains(log, []byte("<built-in>")) || bytes.Contains(log, []byte(os.DevNull)) ||
		slices.ContainsFunc(entered, func(file trace.Entered) bool {
			return file.System && bytes.Contains(log, []byte(file.Name[strings.LastIndexByte(file.Name, '/')+1:]+":"))
		}))
}
