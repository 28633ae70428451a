package clang

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// errNeedsDriver means that a linker or assembler failed. The driver words that in its own way.
var errNeedsDriver = errors.New("only the driver can report this failure")

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	if s.plan == nil {
		return s.runWhole(ctx)
	}
	defer s.pchBuilds.Wait()
	list := make([]steps.Step, len(s.plan.steps))
	for i := range list {
		list[i] = steps.Step{After: s.needs[i], Run: func(stepCtx context.Context) (*toolchain.Outcome, error) {
			if s.passes[i] == nil {
				return s.runTool(stepCtx, s.plan.steps[i])
			}
			// A request may outlast the steps.
			return s.runSource(stepCtx, i, s.findPrecompiled(ctx, i))
		}}
	}
	s.build.Show(s.plan.printed)
	out, err := steps.All(ctx, s.build.Parallel, list)
	switch {
	case errors.Is(err, errNeedsDriver):
		return s.runWhole(ctx)
	case err != nil:
		return nil, err
	}
	out.Stderr = slices.Concat(s.plan.printed, out.Stderr)
	return out, nil
}

func (s *session) runWhole(ctx context.Context) (*toolchain.Outcome, error) {
	s.driver = toolchain.Driver{} // The wrappers run again.
	return s.runner().Run(ctx, s.job.ArgsTo(s.build.Output))
}

// runTool runs an assembler, linker or bundler.
func (s *session) runTool(ctx context.Context, st step) (*toolchain.Outcome, error) {
	out, err := s.quietRunner().Run(ctx, st)
	if err == nil && !out.Exit.OK() && !out.Exit.Killed() {
		return nil, errNeedsDriver
	}
	return s.show(out), err
}

// runSource runs step i, which reads the source.
func (s *session) runSource(ctx context.Context, i int, header *precompiled) (*toolchain.Outcome, error) {
	if binary := s.plan.steps[i].after("-fcuda-include-gpubinary"); binary != "" {
		s.build.DeviceCode([]string{binary})
	}
	if i == 0 {
		s.checkHeadStart(header)
	}
	if header != nil {
		if out, err := s.compileWith(ctx, i, header); out != nil || err != nil {
			return s.show(out), err
		}
	}
	return s.compilePass(ctx, s.runner(), i)
}

// quietRunner is for a run whose output may be thrown away.
func (s *session) quietRunner() steps.Runner {
	runner := s.runner()
	runner.Live = io.Discard
	return runner
}

// show passes on the output of a quiet run.
func (s *session) show(out *toolchain.Outcome) *toolchain.Outcome {
	if out != nil {
		s.build.Show(slices.Concat(out.Stdout, out.Stderr))
	}
	return out
}

// compilePass runs step i with further options, and checks what it read.
func (s *session) compilePass(ctx context.Context, runner steps.Runner, i int, options ...string) (*toolchain.Outcome, error) {
	out, err := s.runListing(ctx, runner, i, s.plan.steps[i].with(options...))
	if err == nil {
		out.InputsChanged = s.readOthers(i)
	}
	return out, err
}

// runListing runs st as step i, and has it list the headers that it reads.
func (s *session) runListing(ctx context.Context, runner steps.Runner, i int, st step) (*toolchain.Outcome, error) {
	return runner.Run(ctx, st.withoutDepfile().with("-header-include-file", s.freshFile(i, ".headers"), "-sys-header-deps"))
}

// readOthers reports whether step i listed a header that the preprocessor did not. One that came
// and went during the compile shows only here.
func (s *session) readOthers(i int) bool {
	list, _ := os.ReadFile(s.passFile(i, ".headers"))
	names := map[string]bool{}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, file := range s.passes[i].entered {
		names[escape.Replace(file.Name)] = true
	}
	// Clang also lists the files that its options name, such as a sanitizer's ignore list.
	for _, word := range s.plan.steps[i] {
		_, value, _ := strings.Cut(word, "=")
		names[escape.Replace(value)] = true
	}
	for line := range strings.Lines(string(list)) {
		if !names[strings.TrimSuffix(line, "\n")] {
			return true
		}
	}
	return false
}
