package clang

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/trace"
)

// precompile is a toolchain.PCHRecipe. It writes nothing if the headers are not fit to be shared.
func (s *session) precompile(ctx context.Context, st step, prefix []string) (*toolchain.Preprocessed, error) {
	var p pass
	runner := s.runner()
	runner.Roots = []string{os.DevNull, "<built-in>"} // This notices __BASE_FILE__.
	if err := p.run(ctx, runner, st); err != nil {
		return nil, err
	}
	job := *s.job
	job.Source = os.DevNull
	pre := &toolchain.Preprocessed{Rereads: true}
	p.addTo(pre, &job, st, trace.Use{})
	if pre.Failed || len(pre.Embeds) > 0 || pre.Sensitivity == toolchain.SourceBytes || pre.Volatile != "" || len(pre.Warnings) > 0 ||
		slices.ContainsFunc(p.entered, func(file trace.Entered) bool { return !file.System }) {
		return pre, nil
	}
	if same, err := s.repeatable(ctx, st, prefix, p.tokens); !same {
		return pre, err
	}
	s.plan, s.passes = &plan{steps: []step{st}}, map[int]*pass{0: &p}
	// kdev's record vouches for the headers, so a new time stamp on one need not matter.
	out, err := s.compilePass(ctx, s.quietRunner(), 0, "-emit-pch", "-fno-pch-timestamp", "-o", s.build.Output)
	if err != nil {
		return nil, err
	}
	pre.InputsChanged = pre.InputsChanged || out.InputsChanged || out.Exit.Killed()
	if !out.Exit.OK() || len(out.Stderr) > 0 {
		_ = os.Remove(s.build.Output) // Its warnings would be lost to those who use it.
	}
	return pre, nil
}

// repeatable reports whether including the prefix once more, as the source will, adds no token and changes no macro.
func (s *session) repeatable(ctx context.Context, st step, prefix []string, tokens digest.Sum) (bool, error) {
	if len(prefix) == 0 {
		return true, nil
	}
	var again pass
	twice := st.with(forcing(prefix)...)
	if err := again.run(ctx, s.runner(), twice); err != nil || !again.ok || again.tokens != tokens || again.warnings != "" {
		return false, err
	}
	var macros [2][]string
	for i, st := range []step{st, twice} {
		out, err := s.runner().Capture(ctx, st.with("-E", "-dM"))
		if err != nil || !out.Exit.OK() {
			return false, err
		}
		macros[i] = slices.Sorted(strings.Lines(string(out.Stdout)))
	}
	return slices.Equal(macros[0], macros[1]), nil
}
