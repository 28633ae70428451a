package glsl

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

type session struct {
	job     *toolchain.Job
	build   toolchain.BuildEnv
	options *options

	entered []string // nil unless Preprocess succeeded
	// misread keys the note that the compiler read more than the reader did, as when a script adds a folder.
	misread digest.Sum
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(context.Context) (*toolchain.Preprocessed, error) {
	s.entered = nil
	script := isScript(s.job.Program)
	pre := &toolchain.Preprocessed{Rereads: true, Defines: s.job.Search.Defines}
	r := reader{options: s.options, pre: pre, macros: macros{known: map[string]macro{}, open: script}}
	for _, option := range s.options.macros {
		if !r.macros.addOption(option) {
			return nil, toolchain.ErrUnknownPlan
		}
		r.usesLayout = r.usesLayout || strings.Contains(option, "__") || strings.Contains(option, "#")
		r.usesNames = r.usesNames || strings.Contains(option, "__F")
	}
	if r.file(s.options.sources[0]) != nil {
		return nil, toolchain.ErrUnknownPlan
	}
	s.key(pre, &r)
	if script { // It may read the comments, as for flags.
		pre.Sensitivity = toolchain.SourceBytes
	}
	s.misread = digest.OfFields(slices.Concat([]string{"misread", pre.Tokens.String(), s.job.Program, s.job.Source}, pre.Plan)...)
	if _, known := s.build.Memo.Recall(s.misread); known {
		return nil, toolchain.ErrUnknownPlan
	}
	s.entered = r.entered
	if s.job.Depfile != "" {
		pre.Depfile = s.depfile()
	}
	return pre, nil
}

// key says what decides the result.
func (s *session) key(pre *toolchain.Preprocessed, r *reader) {
	fields := []string{r.tokens.Sum().String()}
	if r.usesLayout {
		fields = append(fields, r.layout.Sum().String())
	}
	if s.options.debug {
		pre.Sensitivity = toolchain.SourceBytes
	}
	if s.options.debug || r.usesNames {
		fields = append(fields, r.entered...)
		if slices.ContainsFunc(r.entered, filepath.IsAbs) {
			pre.Embeds = s.build.Roots
		}
	}
	pre.Tokens, pre.Plan = digest.OfFields(fields...), slices.Clone(s.job.Args)
}

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	args := s.job.ArgsTo(s.build.Output)
	if s.entered == nil {
		return steps.For(s.job, s.build).Run(ctx, args)
	}
	depfile := filepath.Join(s.build.Scratch, "read.d")
	if s.options.compiler == glslc {
		args = append(args, "-MD", "-MF", depfile)
	} else {
		args = append(args, "--depfile", depfile)
	}
	out, err := steps.For(s.job, s.build).Run(ctx, args)
	if err == nil && out.Exit.OK() {
		read, _ := os.ReadFile(depfile)
		if out.InputsChanged = !s.foresaw(string(read)); out.InputsChanged {
			s.build.Memo.Remember(s.misread, read, out.Run)
		}
	}
	return out, err
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) == "#!"
}
