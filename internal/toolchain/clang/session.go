package clang

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// session builds one job. It has no plan if Preprocess did not recognise one, and Compile then runs the driver itself.
type session struct {
	job    *toolchain.Job
	build  toolchain.BuildEnv
	driver toolchain.Driver // known once the plan is

	plan   *plan
	needs  [][]int       // by step: the earlier ones that it waits for
	passes map[int]*pass // by step
	// precompiles says that nothing is known against precompiled headers for this job.
	precompiles bool
	pchBuilds   sync.WaitGroup // precompiled headers that are being made beside the compile
	ahead       *headStart
}

// pass is one step over the source, run with -E.
type pass struct {
	ok       bool
	trace    *trace.Trace // dropped by addTo, as it holds the whole text
	chain    trace.Chain
	warnings string
	tokens   digest.Sum
	entered  []trace.Entered
	prefix   prefix
	depfile  []byte
}

func (s *session) runner() steps.Runner {
	runner := steps.For(s.job, s.build)
	runner.Env = s.driver.Environment(runner.Env)
	return runner.With("TMPDIR=" + s.build.Scratch)
}

func (s *session) passFile(i int, ext string) string {
	return filepath.Join(s.build.Scratch, "pass"+strconv.Itoa(i)+ext)
}

// freshFile names a file for step i that does not exist.
func (s *session) freshFile(i int, ext string) string {
	path := s.passFile(i, ext)
	_ = os.Remove(path) // An earlier run may have left one.
	return path
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	s.plan, s.driver = nil, toolchain.Driver{}
	plan, err := s.readPlan(ctx)
	if err != nil {
		return nil, err
	}
	if plan.has(toolchain.HidesIncludes) {
		return nil, toolchain.ErrUnknownPlan
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(s.build.Parallel, 1))
	s.passes = map[int]*pass{}
	for i, st := range plan.steps {
		if st.readsSource(s.job) {
			p := &pass{}
			s.passes[i] = p
			group.Go(func() error { return s.runPass(groupCtx, i, st, p) })
		}
	}
	if s.passes[0] != nil && len(s.passes) < s.build.Parallel && s.build.PCHs != nil && s.ahead == nil {
		s.startAhead(ctx, plan.steps[0])
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.plan = plan
	return s.describe(), nil
}

func (s *session) runPass(ctx context.Context, i int, st step, p *pass) error {
	if st.after("-dependency-file") == "" {
		return p.run(ctx, s.runner(), st)
	}
	depfile := s.freshFile(i, ".d")
	err := p.run(ctx, s.runner(), st.without("-dependency-file").with("-dependency-file", depfile))
	p.depfile, _ = os.ReadFile(depfile) // A pass that misses a header writes none.
	return err
}

// run preprocesses as st would.
func (p *pass) run(ctx context.Context, runner steps.Runner, st step) error {
	follower := trace.Follow(runner.Roots)
	out, err := runner.Follow(ctx, st.frontEnd().with("-E", "-dI", "-dD", "-v"), follower.Grown)
	if err != nil {
		return err
	}
	if p.chain = trace.ParseChain(string(out.Stderr)); !p.chain.Complete {
		return toolchain.ErrUnknownPlan
	}
	for _, line := range p.chain.Other {
		if !toolchain.HasPrefix(line, "clang -cc1 version", "  as it is a non-system") {
			p.warnings += line + "\n"
		}
	}
	p.ok, p.trace, p.prefix = out.Exit.OK(), follower.Finish(out.Stdout), prefixOf(out.Stdout)
	p.tokens, p.entered = p.trace.Tokens(), p.trace.Entered
	return nil
}

// addTo adds to pre what the pass saw. st is the step that it ran as.
func (p *pass) addTo(pre *toolchain.Preprocessed, job *toolchain.Job, st step, use trace.Use) {
	pre.Defines = append(pre.Defines, toolchain.SearchOf(job.Command, st[1:]).Defines...)
	p.trace.Retrace(pre, job, p.chain, nil)
	p.trace.Key(pre, use)
	p.trace.OfferHostSide(pre, job, st, isHostPass(st))
	p.trace = nil
	pre.Failed = pre.Failed || !p.ok
	pre.Warnings = append(pre.Warnings, p.warnings...)
	if st.after("-dependency-file") != "" { // Each pass overwrites the one before.
		pre.Depfile = p.depfile
	}
}

// describe sums up the finished passes for the engine.
func (s *session) describe() *toolchain.Preprocessed {
	pre := &toolchain.Preprocessed{Rereads: true, Warnings: slices.Clone(s.plan.printed)}
	use := trace.Use{
		Rereads: true,
		Debug: s.plan.has(func(w string) bool {
			return toolchain.HasPrefix(w, "-debug-info-kind=", "-fsanitize=", "-fprofile-instrument", "-fcoverage-mapping", "-fopenmp")
		}),
		Strict: s.plan.has(func(w string) bool {
			// The driver adds that one by itself, and it is not about layout.
			return strings.HasPrefix(w, "-Werror") && w != "-Werror=atomic-alignment" || w == "-pedantic-errors"
		}),
	}
	pre.Plan, s.needs = s.plan.key(s.job, s.build.Scratch, use.Debug)
	s.driver.AddTo(pre, s.job, s.runner().Env)
	if s.plan.has(func(w string) bool {
		return toolchain.HasPrefix(w, "-gembed-source", "-Wdocumentation", "-Weverything", "-verify")
	}) {
		pre.Sensitivity = toolchain.SourceBytes
	}
	for i, st := range s.plan.steps {
		if p := s.passes[i]; p != nil {
			p.addTo(pre, s.job, st, use)
		}
	}
	s.precompiles = !pre.Failed && !use.Debug && suitsPrecompiling(s.job, s.plan)
	return pre
}
