package clang

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

type session struct {
	job *toolchain.Job
	ws  toolchain.Workspace

	plan   *plan
	needs  [][]int
	passes map[int]*pass // by step
}

// pass is one step over the source, run with -E.
type pass struct {
	exitOK  bool
	trace   *trace.Trace
	chain   trace.Chain
	depfile []byte
}

func (s *session) runner() steps.Runner {
	cmd := s.job.Command
	return steps.Runner{Workspace: s.ws, Dir: cmd.Dir, Env: append(slices.Clip(cmd.Env), "TMPDIR="+s.ws.Scratch)}
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.View, error) {
	var err error
	if s.plan, err = s.readPlan(ctx); err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(s.ws.Parallel)
	s.passes = map[int]*pass{}
	for i, st := range s.plan.steps {
		if st.readsSource(s.job) {
			p := &pass{}
			s.passes[i] = p
			group.Go(func() error { return s.runPass(groupCtx, i, p) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, p := range s.passes {
		if !p.chain.Complete || s.plan.has(toolchain.ReadsUnseen) {
			s.plan = nil
			return nil, toolchain.ErrUnknownPlan
		}
	}
	return s.view(), nil
}

// withDepfile makes step i list what it reads, in the scratch folder.
func (s *session) withDepfile(i int) (step, string) {
	st := s.plan.steps[i]
	path := filepath.Join(s.ws.Scratch, "pass"+strconv.Itoa(i)+".d")
	extra := []string{"-dependency-file", path}
	if st.after("-dependency-file") == "" {
		extra = append(extra, "-MT", "pass", "-sys-header-deps")
	}
	_ = os.Remove(path) // A failed pass writes none, and must not leave an earlier one.
	return slices.Insert(st.without("-dependency-file"), 2, extra...), path
}

func (s *session) runPass(ctx context.Context, i int, p *pass) error {
	st, depfile := s.withDepfile(i)
	st = slices.DeleteFunc(st.without("-o", "-fcuda-include-gpubinary"), func(w string) bool {
		return w == "-S" || w == "-emit-obj" || w == "-emit-llvm" || w == "-emit-llvm-bc" || strings.HasPrefix(w, "-fembed-offload-object=")
	})
	out, err := s.runner().Capture(ctx, slices.Insert(st, 2, "-E", "-dI", "-dD", "-v"))
	if err != nil {
		return err
	}
	p.exitOK, p.trace, p.chain = out.Exit.OK(), trace.Read(out.Stdout, s.ws.Roots), trace.ParseChain(string(out.Stderr))
	p.depfile, _ = os.ReadFile(depfile)
	return nil
}

func (s *session) view() *toolchain.View {
	view := &toolchain.View{Footprint: s.plan.depends, Rereads: true, Warnings: slices.Clone(s.plan.printed)}
	view.Plan, s.needs = s.plan.key(s.job, s.ws.Scratch)
	use := trace.Use{
		Rereads: true,
		Debug: s.plan.has(func(w string) bool {
			return toolchain.HasPrefix(w, "-debug-info-kind=", "-fsanitize=", "-fprofile-instrument", "-fcoverage-mapping", "-fopenmp")
		}),
		Strict: s.plan.has(func(w string) bool { return strings.HasPrefix(w, "-Werror") || w == "-pedantic-errors" }),
	}
	if s.plan.has(func(w string) bool {
		return toolchain.HasPrefix(w, "-gembed-source", "-Wdocumentation", "-Weverything", "-verify")
	}) {
		view.Sensitivity = toolchain.SourceBytes
	}
	for i, st := range s.plan.steps {
		p := s.passes[i]
		if p == nil {
			continue
		}
		search := toolchain.SearchBuilder{Command: s.job.Command}
		search.AddAll(st[1:])
		view.Defines = append(view.Defines, search.Search().Defines...)
		p.trace.Retrace(view, s.job, p.chain, nil)
		p.trace.Key(view, use)
		p.trace = nil
		view.Failed = view.Failed || !p.exitOK
		for _, line := range p.chain.Other {
			if !toolchain.HasPrefix(line, "clang -cc1 version", "  as it is a non-system") {
				view.Warnings = append(append(view.Warnings, line...), '\n')
			}
		}
		if st.after("-dependency-file") != "" { // Each pass overwrites the one before.
			view.Depfile = p.depfile
		}
	}
	return view
}

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	if s.plan == nil {
		return s.runner().Run(ctx, slices.Concat([]string{s.job.Program}, s.job.Args, []string{"-o", s.ws.Output}))
	}
	list := make([]steps.Step, len(s.plan.steps))
	for i := range list {
		list[i] = steps.Step{After: s.needs[i], Run: func(ctx context.Context) (*toolchain.Outcome, error) { return s.runStep(ctx, i) }}
	}
	out, err := steps.All(ctx, s.ws.Parallel, list)
	if err == nil {
		out.Stderr = slices.Concat(s.plan.printed, out.Stderr)
	}
	return out, err
}

func (s *session) runStep(ctx context.Context, i int) (*toolchain.Outcome, error) {
	p := s.passes[i]
	if p == nil {
		return s.runner().Run(ctx, s.plan.steps[i])
	}
	st, depfile := s.withDepfile(i)
	if binary := st.after("-fcuda-include-gpubinary"); binary != "" {
		s.ws.DeviceCode([]string{binary})
	}
	out, err := s.runner().Run(ctx, st)
	if err == nil {
		// A header that came and went during the compile shows only here.
		read, _ := os.ReadFile(depfile)
		out.Unsteady = len(read) > 0 && !bytes.Equal(read, p.depfile)
	}
	return out, err
}
