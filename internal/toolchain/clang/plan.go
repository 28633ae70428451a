package clang

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// step is one command that the driver would run.
type step []string

// after returns the word that follows flag.
func (s step) after(flag string) string {
	if i := slices.Index(s, flag); i >= 0 && i+1 < len(s) {
		return s[i+1]
	}
	return ""
}

// without drops each of flags, and the word after it.
func (s step) without(flags ...string) step {
	var kept step
	for i := 0; i < len(s); i++ {
		if slices.Contains(flags, s[i]) {
			i++
		} else {
			kept = append(kept, s[i])
		}
	}
	return kept
}

// readsSource reports whether the step is a pass over the kernel's source.
func (s step) readsSource(job *toolchain.Job) bool {
	return len(s) > 4 && s[1] == "-cc1" && s[len(s)-3] == "-x" && job.Command.Abs(s[len(s)-1]) == job.Source
}

// plan is what -### prints.
type plan struct {
	steps   []step
	printed []byte // the driver's own warnings
	depends toolchain.Footprint
}

// scratchMark stands for the scratch folder in a remembered plan.
const scratchMark = "\x00scratch"

// readPlan asks the driver, or recalls its answer: hipcc takes a quarter of a second to give one.
func (s *session) readPlan(ctx context.Context) (*plan, error) {
	job := s.job
	// The command as written gives the same compilation unit id as the user's own build.
	args := job.Command.Args[1:]
	if job.Bypass != "" {
		args = slices.Concat(job.Args, []string{"-o", job.OutputArg})
	}
	key := digest.OfFields(slices.Concat([]string{"clang plan", job.Program, job.Command.Dir, job.Command.Getenv("PATH")}, args, job.Env)...)
	if text, ok := s.ws.Memo.Recall(key); ok && !job.Native {
		return s.parsePlan(strings.ReplaceAll(string(text), scratchMark, s.ws.Scratch))
	}
	out, err := s.runner().Capture(ctx, slices.Concat([]string{job.Program, "-###"}, args))
	if err != nil {
		return nil, err
	}
	if !out.Exit.OK() {
		return nil, toolchain.ErrUnknownPlan
	}
	p, err := s.parsePlan(string(out.Stderr))
	if err == nil {
		s.ws.Memo.Remember(key, []byte(strings.ReplaceAll(string(out.Stderr), s.ws.Scratch, scratchMark)), p.depends)
	}
	return p, err
}

func (s *session) parsePlan(text string) (*plan, error) {
	p := &plan{}
	for line := range strings.Lines(text) {
		label, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case strings.HasPrefix(line, ` "`):
			p.steps = append(p.steps, toolchain.SplitOptions(line))
		case strings.Contains(line, "error: "):
			return nil, toolchain.ErrUnknownPlan
		case label == "Configuration file":
			p.depends.Tools = append(p.depends.Tools, s.job.Command.Abs(value))
		case label == "Target" || label == "Thread model" || label == "InstalledDir" || label == "Build config" ||
			label == "(in-process)" || strings.HasSuffix(label, "configuration file directory") || strings.Contains(line, "clang version "):
		default:
			p.printed = append(p.printed, line...)
		}
	}
	if !slices.ContainsFunc(p.steps, func(st step) bool { return st.readsSource(s.job) }) || !s.redirect(p) {
		return nil, toolchain.ErrUnknownPlan
	}
	s.noteTools(p)
	return p, nil
}

// redirect points the last step at the scratch folder, and makes the folders that the driver would.
func (s *session) redirect(p *plan) bool {
	last, found := p.steps[len(p.steps)-1], false
	for i, word := range last {
		flag, value, _ := strings.Cut(word, "=")
		if i > 0 && last[i-1] == "-o" && word == s.job.OutputArg {
			last[i], found = s.ws.Output, true
		} else if toolchain.HasPrefix(flag, "-output", "--output") && value == s.job.OutputArg {
			last[i], found = flag+"="+s.ws.Output, true
		}
	}
	for _, st := range p.steps {
		if output := st.after("-o"); output != "" {
			found = found && strings.HasPrefix(output, s.ws.Scratch) && os.MkdirAll(filepath.Dir(output), 0o700) == nil
		}
	}
	return found
}

// noteTools lists what the plan and its steps depend on.
func (s *session) noteTools(p *plan) {
	job, depends := s.job, &p.depends
	depends.Options = job.OptionFiles
	depends.Tools = append(depends.Tools, job.Program)
	if real, err := filepath.EvalSymlinks(job.Program); err == nil && job.Family.Info().Name == "hipcc" {
		for _, name := range []string{"hipcc.pl", "hipcc.bin", "hipvars.pm", ".hipVersion"} {
			depends.Tools = append(depends.Tools, filepath.Join(filepath.Dir(real), name))
		}
	}
	for _, st := range p.steps {
		program := steps.NoteProgram(depends, job.Command, "", st[0])
		steps.NoteFiles(depends, job, s.ws.Scratch, st[1:])
		if !st.readsSource(job) {
			continue
		}
		// Most of a distribution's Clang is in shared libraries.
		bin := filepath.Dir(program)
		for _, pattern := range []string{"libLLVM-*.so", "libclang-cpp.so.*"} {
			libraries, _ := filepath.Glob(filepath.Join(bin, "..", "lib", pattern))
			depends.Tools = append(depends.Tools, libraries...)
		}
		for _, name := range []string{"clang.cfg", "clang++.cfg"} {
			depends.Tools = append(depends.Tools, filepath.Join(bin, name))
		}
		for i, word := range st {
			// The driver takes its C++ headers from the newest GCC that it finds.
			if before, after, found := strings.Cut(word, "/lib/gcc/"); found {
				triple, _, _ := strings.Cut(after, "/")
				depends.Listings = append(depends.Listings, job.Command.Abs(before+"/lib/gcc/"+triple))
			}
			// It also swaps a forced include for a precompiled header beside it.
			if i > 0 && st[i-1] == "-include" {
				depends.Probed = append(depends.Probed, job.Command.Abs(word+".pch"), job.Command.Abs(word+".gch"))
			}
		}
	}
}

func (p *plan) has(match func(word string) bool) bool {
	return slices.ContainsFunc(p.steps, func(st step) bool { return slices.ContainsFunc(st, match) })
}

// key lists the steps without what differs from run to run, and the earlier steps that each needs.
func (p *plan) key(job *toolchain.Job, scratch string) (key []string, needs [][]int) {
	numbers, lastUse := map[string]int{}, map[int]int{}
	needs = make([][]int, len(p.steps))
	for i, st := range p.steps {
		words := st[1:]
		if st.readsSource(job) {
			words = steps.WithoutSearch(words[:len(words)-1].without("-dependency-file", "-MT"))
			words = slices.DeleteFunc(words, func(w string) bool {
				return w == "-sys-header-deps" || w == "-MP" || strings.HasPrefix(w, "-cuid=") && !slices.Contains(job.Args, w) ||
					toolchain.HasPrefix(w, "-fdebug-compilation-dir=", "-fcoverage-compilation-dir=")
			})
		}
		numbered, used := steps.Numbered(words, scratch, numbers)
		for _, file := range used {
			if earlier, ok := lastUse[file]; ok && earlier != i {
				needs[i] = append(needs[i], earlier)
			}
			lastUse[file] = i
		}
		key = append(append(key, strconv.Itoa(i), filepath.Base(st[0])), numbered...)
	}
	needs[len(needs)-1] = steps.Before(len(needs) - 1)
	return key, needs
}
