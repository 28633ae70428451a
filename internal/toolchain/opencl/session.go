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
		if s.driver.Verdict == crashed { // Its files are not known, and it may work next time.
			pre.Volatile = "the OpenCL driver crashed"
		}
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
	log, isRejected, err := s.check(ctx)
	if err != nil {
		return nil, err
	}
	if isRejected {
		out.Exit.Code = 1
	}
	s.build.Show(log)
	out.Stderr = append(out.Stderr, log...)
	return out, nil
}

// check has the driver build the kernel, and returns what is to be added to Clang's log.
func (s *session) check(ctx context.Context) (log []byte, isRejected bool, err error) {
	p, err := newProgram(s.job, s.build.Scratch)
	if err != nil {
		return nil, false, err
	}
	a := *s.driver
	if a.Verdict != crashed {
		if a, err = s.ask(ctx, request{Libraries: []string{s.driver.Library}, Source: p.text, Options: p.options}); err != nil {
			return nil, false, err
		}
	}
	switch a.Verdict {
	case accepted: // Its warnings repeat Clang's.
		return nil, false, nil
	case rejected:
		return p.report(a.Log, s.driver.Device), true, nil
	default:
		return fmt.Appendf(nil, "kdev: warning: the OpenCL driver (%s) did not check this kernel: %s\n", s.driver.Device, a.Log), false, nil
	}
}
