package opencl

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

type session struct {
	clang toolchain.Session
	job   *toolchain.Job
	build toolchain.BuildEnv

	driver *answer // nil where there is none
}

// Preprocess implements toolchain.Session.
func (s *session) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	pre, err := s.clang.Preprocess(ctx)
	if err != nil {
		return nil, err
	}
	if s.driver, err = s.findDriver(ctx, &pre.Inputs); err != nil {
		return nil, err
	}
	if s.driver != nil {
		pre.Plan = slices.Concat(pre.Plan, []string{s.driver.Device}, s.job.Search.Defines, buildOptions(s.job))
		coverAllBranches(pre, s.job)
	}
	return pre, nil
}

// Compile implements toolchain.Session.
func (s *session) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	out, err := s.clang.Compile(ctx)
	if err != nil || !out.Exit.OK() || s.driver == nil {
		return out, err
	}
	s.build.DeviceCode([]string{s.build.Output})
	p, err := newProgram(s.job, s.build.Scratch)
	if err != nil {
		return nil, err
	}
	a, err := s.ask(ctx, request{Libraries: []string{s.driver.Library}, Source: p.text, Options: p.options})
	if err != nil {
		return nil, err
	}
	var log []byte
	switch a.Verdict {
	case rejected:
		out.Exit.Code, log = 1, p.report(a.Log, s.driver.Device)
	case unable:
		log = fmt.Appendf(nil, "kdev: warning: the OpenCL driver (%s) did not check this kernel: %s\n", s.driver.Device, a.Log)
	case accepted: // Its warnings repeat Clang's.
	}
	s.build.Show(log)
	out.Stderr = append(out.Stderr, log...)
	return out, nil
}
