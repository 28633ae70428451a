package nvcc

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// role is what a step does.
type role uint8

const (
	preprocess role = iota // the host compiler with -E, once for each target and once for the host
	hostFront              // cudafe++
	toPTX                  // cicc
	assemble               // ptxas
	bundle                 // fatbinary
	hostBack               // the host compiler with -c
)

// step is one line of nvcc's plan.
type step struct {
	role  role
	line  string // for a shell, which is how nvcc runs it
	words []string
}

func (s step) after(flag string) string { return toolchain.ValueAfter(s.words, flag) }

func (s step) output() string { return s.after("-o") }

// replace returns the step with a part of its arguments changed.
func (s step) replace(old, with string) step {
	s.line = strings.Replace(s.line, old, with, 1)
	s.words = slices.Concat(s.words[:1], toolchain.SplitOptions(s.line)[1:])
	return s
}

// isHostPass tells the preprocessing step for the host from those for a target.
func (s step) isHostPass() bool {
	return !slices.ContainsFunc(s.words, func(w string) bool { return strings.HasPrefix(w, "-D__CUDA_ARCH__=") })
}

func shell(line string) []string { return []string{"/bin/sh", "-c", "exec " + line} }

// plan is what nvcc --dryrun prints.
type plan struct {
	steps   []step
	env     []string // the variables that the steps run with
	driver  toolchain.Driver
	printed []byte // nvcc's own warnings
}

// readPlan asks nvcc for its steps. It fails with ErrUnknownPlan if running them would not do all that the command does.
func (s *session) readPlan(ctx context.Context) (*plan, error) {
	job := s.job
	runner := steps.For(job, s.build).With("TMPDIR=" + s.build.Scratch)
	args := slices.Concat([]string{job.Program, "--dryrun"}, job.Args, []string{"-o", s.build.Output})
	if job.Depfile != "" { // A depfile makes even -cubin run the host's pass.
		args = append(args, "-MD", "-MF", filepath.Join(s.build.Scratch, "unused.d"))
	}
	out, err := runner.Capture(ctx, args)
	if err != nil {
		return nil, err
	}
	// A wrapper that goes on to use the output does more than the plan says.
	driver, err := toolchain.FindDriver(job.Command, out.Run, "--dryrun")
	if err != nil || !out.Exit.OK() || out.Run.Paths[s.build.Output] != 0 {
		return nil, toolchain.ErrUnknownPlan
	}
	p, err := parsePlan(string(out.Stderr)+string(out.Stdout), driver.Environment(runner.Env))
	if err == nil {
		p.driver = driver
	}
	return p, err
}

// withoutCapture drops the redirections with which nvcc keeps apart the messages of steps that it runs side by side.
func withoutCapture(line string) string {
	if at := strings.LastIndex(line, " > "); at >= 0 && strings.HasSuffix(strings.TrimSpace(line), "_stderr") {
		return line[:at]
	}
	return line
}

func parsePlan(text string, env []string) (*plan, error) {
	p := &plan{env: slices.Clip(env)}
	for line := range strings.Lines(text) {
		body, planned := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#$ ")
		name, _, assigns := strings.Cut(body, "=")
		switch {
		case !planned && len(p.steps) > 0:
			return nil, toolchain.ErrUnknownPlan // An argument holds a line break.
		case !planned:
			p.printed = append(p.printed, line...)
		case assigns && !strings.ContainsAny(name, ` "/`):
			p.env = append(p.env, body)
		case toolchain.HasPrefix(body, "rm ", "-- Filter Dependencies --"):
		default:
			next, known := classify(withoutCapture(body), environ.Get(p.env, "CICC_PATH"))
			if !known {
				return nil, toolchain.ErrUnknownPlan
			}
			p.steps = append(p.steps, next)
		}
	}
	if len(p.steps) < 2 || p.steps[0].role != preprocess {
		return nil, toolchain.ErrUnknownPlan
	}
	return p, nil
}

// classify fails for a step whose role kdev does not know.
func classify(line, ciccPath string) (step, bool) {
	s := step{line: strings.TrimSpace(line), words: toolchain.SplitOptions(line)}
	if len(s.words) == 0 {
		return s, false
	}
	s.words[0] = strings.Replace(s.words[0], "$CICC_PATH", ciccPath, 1)
	switch program := filepath.Base(s.words[0]); {
	case program == "cudafe++":
		s.role = hostFront
	case program == "cicc":
		s.role = toPTX
	case program == "ptxas":
		s.role = assemble
	case program == "fatbinary":
		s.role = bundle
	case slices.Contains(s.words, "-E") && strings.HasSuffix(s.line, `.ii"`) && strings.Contains(s.line, ` -o "`):
		s.role = preprocess
	case slices.Contains(s.words, "-c") && slices.ContainsFunc(s.words, func(w string) bool { return strings.HasSuffix(w, ".cudafe1.cpp") }):
		s.role = hostBack
	default:
		return s, false
	}
	return s, true
}

// withoutOutput is a preprocessing step that writes to standard output.
func (s step) withoutOutput() string { return s.line[:strings.LastIndex(s.line, ` -o "`)] }

// consumer returns the index of the step that reads what step i writes, or -1.
func (p *plan) consumer(i int) int {
	for j := i + 1; j < len(p.steps); j++ {
		if slices.Contains(p.steps[j].words, p.steps[i].output()) {
			return j
		}
	}
	return -1
}

// has reports whether any step after preprocessing has a word that matches.
func (p *plan) has(match func(word string) bool) bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.role != preprocess && slices.ContainsFunc(s.words, match) })
}

// key lists the steps after preprocessing, without what differs from run to run.
func (p *plan) key(scratch string) []string {
	var key []string
	numbers := map[string]int{}
	for _, s := range p.steps {
		if s.role == preprocess {
			continue
		}
		words := slices.Clone(s.words[1:])
		if s.role == hostBack {
			// The stub that it compiles includes toolkit headers only, but macros still apply.
			words = slices.DeleteFunc(words, func(w string) bool { return strings.HasPrefix(w, "-I") })
		}
		for i, word := range words {
			if strings.HasPrefix(word, temporaryPrefix) {
				words[i] = scratch + "/" + word
			} else if i > 0 && words[i-1] == "--orig_src_file_name" {
				words[i] = filepath.Base(word)
			}
		}
		words, _ = steps.Numbered(words, scratch, numbers)
		key = append(append(key, s.words[0]), words...)
	}
	return key
}
