package nvcc

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/checkpoint"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// session builds one job. It has no plan if Preprocess did not recognise one, and Compile then runs nvcc itself.
type session struct {
	job         *toolchain.Job
	build       toolchain.BuildEnv
	checkpoints *checkpoint.Pool
	began       time.Time

	plan    *plan
	passes  map[int]*pass // by step
	sources []string
	// readsSources says that a step copies from the sources, or sees their comments.
	readsSources bool
}

// pass is a finished preprocessing step.
type pass struct {
	outcome *toolchain.Outcome
	trace   *trace.Trace
	tokens  digest.Sum // its share of Preprocessed.Tokens
}

func (s *session) runner() steps.Runner {
	return steps.Runner{BuildEnv: s.build, Dir: s.job.Command.Dir, Env: s.plan.env}
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	var err error
	if s.plan, err = s.readPlan(ctx); err != nil {
		return nil, err
	}
	var chain trace.Chain
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(s.build.Parallel + 1)
	group.Go(func() (err error) {
		chain, err = s.readChain(groupCtx)
		return err
	})
	s.passes = map[int]*pass{}
	for i, st := range s.plan.steps {
		if st.role == preprocess {
			p := &pass{}
			s.passes[i] = p
			group.Go(func() error { return s.runPass(groupCtx, st, p) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !chain.Complete {
		s.plan = nil
		return nil, toolchain.ErrUnknownPlan
	}
	return s.describe(chain), nil
}

// runPass reads a pass while it runs, and leaves its text where the next step expects it.
func (s *session) runPass(ctx context.Context, st step, p *pass) error {
	follower := trace.Follow(s.build.Roots)
	out, err := s.runner().Follow(ctx, shell(st.withoutOutput()+" -dI"), follower.Grown)
	if err != nil {
		return err
	}
	p.outcome, p.trace = out, follower.Finish(out.Stdout)
	out.Stdout = nil
	file, err := os.OpenFile(st.output(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(p.trace.WritePlain(file), file.Close())
}

// readChain asks the host compiler for its search path, with the first pass's flags and no source.
func (s *session) readChain(ctx context.Context) (trace.Chain, error) {
	line := s.plan.steps[0].withoutOutput()
	source := strings.LastIndex(line, ` "`)
	if source < 0 {
		return trace.Chain{}, nil
	}
	line = strings.Replace(line[:source], ` -include "cuda_runtime.h"`, "", 1)
	out, err := s.runner().With("LC_ALL=C").Capture(ctx, shell(line+" -v -o /dev/null /dev/null"))
	if err != nil {
		return trace.Chain{}, err
	}
	return trace.ParseChain(string(out.Stderr)), nil
}

// describe sums up the finished passes for the engine.
func (s *session) describe(chain trace.Chain) *toolchain.Preprocessed {
	pre := &toolchain.Preprocessed{Plan: s.plan.key(s.build.Scratch), Warnings: slices.Clone(s.plan.printed)}
	s.plan.driver.AddTo(pre, s.job, s.plan.env)
	use := trace.Use{
		Debug: s.plan.has(writesPositions),
		Strict: s.plan.has(func(w string) bool {
			return strings.Contains(w, "Werror") || w == "--promote_warnings" || w == "-pedantic-errors"
		}),
	}
	keepsComments := func(w string) bool { return w == "-show-src" || w == "-C" || w == "-CC" }
	if s.plan.has(keepsComments) || slices.ContainsFunc(s.plan.steps[0].words, keepsComments) {
		pre.Sensitivity = toolchain.SourceBytes
	}
	var entered []trace.Entered
	for i, st := range s.plan.steps {
		if st.role != preprocess {
			continue
		}
		p := s.passes[i]
		search := toolchain.SearchOf(s.job.Command, st.words[1:])
		pre.Defines = append(pre.Defines, search.Defines...)
		p.trace.Retrace(pre, s.job, chain, search.Forced)
		p.trace.OfferHostSide(pre, s.job, st.words, st.isHostPass())
		pre.Failed = pre.Failed || !p.outcome.Exit.OK()
		pre.Warnings = append(pre.Warnings, p.outcome.Stderr...)
		entered = append(entered, p.trace.Entered...)
	}
	// Asking for a depfile reorders the passes, but not the steps that read them.
	for _, i := range slices.SortedFunc(maps.Keys(s.passes), func(a, b int) int { return s.plan.consumer(a) - s.plan.consumer(b) }) {
		p := s.passes[i]
		if s.plan.consumer(i) >= 0 {
			p.tokens = p.trace.Key(pre, use)
		}
		p.trace = nil
	}
	if s.job.Depfile != "" {
		pre.Depfile = depfile(s.job, s.plan.steps[0], entered)
	}
	s.sources, s.readsSources = slices.Clone(pre.Sources), pre.Sensitivity == toolchain.SourceBytes
	return pre
}

// writesPositions tells the flags with which a step puts line numbers into its output.
func writesPositions(w string) bool {
	return strings.HasPrefix(w, "-g") && w != "-g0" && !strings.HasPrefix(w, "-gen") ||
		strings.HasSuffix(w, "generate-line-info") || w == "-lineinfo" || w == "--device-debug" ||
		toolchain.HasPrefix(w, "-fsanitize", "-sanitize", "--sanitize", "-flto")
}

// linkedAs keeps two objects of one source, which may be linked together, from sharing a module id.
func (s *session) linkedAs() string {
	if s.job.Relocatable {
		return s.job.Output
	}
	return ""
}

// memoKey names something remembered about this job.
func (s *session) memoKey(what string) digest.Sum {
	return digest.OfFields(slices.Concat([]string{"nvcc", what, s.job.Program, s.job.Source, s.linkedAs()}, s.job.Args, s.job.Env)...)
}
