package clang

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/steps"
)

// plan is what -### prints.
type plan struct {
	steps   []step
	printed []byte // the driver's own warnings
	version string // the major one
}

// keptPlan is what the driver printed, in the form that is remembered.
type keptPlan struct {
	Text   []byte
	Driver toolchain.Driver
}

// scratchMark stands for the scratch folder in a remembered plan.
const scratchMark = "\x00scratch"

// readPlan asks the driver, or recalls its answer: hipcc takes as long to give one as a small kernel takes to compile.
func (s *session) readPlan(ctx context.Context) (*plan, error) {
	job := s.job
	// The command as written gives the same compilation unit id as the user's own build.
	args := job.Command.Args[1:]
	if job.Bypass != "" {
		args = slices.Concat(job.Args, []string{"-o", job.OutputArg})
	}
	key := digest.OfFields(slices.Concat([]string{"clang plan 2", job.Program, job.Command.Dir}, args)...)
	var known keptPlan
	if data, ok := s.build.Memo.Recall(key); ok && json.Unmarshal(data, &known) == nil {
		return s.parsePlan(strings.ReplaceAll(string(known.Text), scratchMark, s.build.Scratch), known.Driver)
	}
	out, err := s.runner().Capture(ctx, slices.Concat([]string{job.Program, "-###"}, args))
	if err != nil {
		return nil, err
	}
	// A wrapper that goes on to use the output does more than the plan says.
	driver, err := toolchain.FindDriver(job.Command, out.Run, "-###")
	if err != nil || !out.Exit.OK() || len(out.Stdout) > 0 && job.Bypass == "" || out.Run.Paths[job.Output] != 0 {
		return nil, toolchain.ErrUnknownPlan
	}
	p, err := s.parsePlan(string(out.Stderr), driver)
	// A native target could change without a trace, and so could another program's answer.
	if err == nil && !job.Native && !driver.Consults {
		data, _ := json.Marshal(keptPlan{bytes.ReplaceAll(out.Stderr, []byte(s.build.Scratch), []byte(scratchMark)), driver}) // Plain data cannot fail.
		s.build.Memo.Remember(key, data, out.Run)
	}
	return p, err
}

func (s *session) parsePlan(text string, driver toolchain.Driver) (*plan, error) {
	p := &plan{}
	for line := range strings.Lines(text) {
		label, _, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case strings.HasPrefix(line, ` "`) && strings.Contains(line, `" "`):
			p.steps = append(p.steps, toolchain.SplitOptions(line))
		case strings.Contains(line, "error: "):
			return nil, toolchain.ErrUnknownPlan
		case strings.Contains(line, "clang version "):
			_, number, _ := strings.Cut(line, "clang version ")
			p.version, _, _ = strings.Cut(number, ".")
		case label == "Target" || label == "Thread model" || label == "InstalledDir" || label == "Build config" ||
			label == "Configuration file" || label == "(in-process)" || strings.HasSuffix(label, "configuration file directory"):
		default:
			p.printed = append(p.printed, line...)
		}
	}
	if !slices.ContainsFunc(p.steps, func(st step) bool { return st.readsSource(s.job) }) || !s.redirect(p) {
		return nil, toolchain.ErrUnknownPlan
	}
	s.driver = driver
	return p, nil
}

// redirect points the last step at the scratch folder, and makes the folders that the driver would.
func (s *session) redirect(p *plan) bool {
	for i, st := range p.steps {
		at, flag := st.output()
		if at < 0 {
			return false
		}
		if i == len(p.steps)-1 && st[at] == flag+s.job.OutputArg {
			st[at] = flag + s.build.Output
		} else if output := st[at][len(flag):]; i == len(p.steps)-1 || !strings.HasPrefix(output, s.build.Scratch) ||
			os.MkdirAll(filepath.Dir(output), 0o700) != nil {
			return false
		}
	}
	return true
}

func (p *plan) has(match func(word string) bool) bool {
	return slices.ContainsFunc(p.steps, func(st step) bool { return slices.ContainsFunc(st, match) })
}

// key lists the steps without what differs from run to run, and the earlier steps that each needs.
// The folder of the compile counts only for debug information and coverage.
func (p *plan) key(job *toolchain.Job, scratch string, debug bool) (key []string, needs [][]int) {
	numbers, lastUse := map[string]int{}, map[int]int{}
	needs = make([][]int, len(p.steps))
	for i, st := range p.steps {
		words := st[1:]
		if st.readsSource(job) {
			words = steps.WithoutSearch(words[:len(words)-1].withoutDepfile())
			words = slices.DeleteFunc(words, func(w string) bool {
				return strings.HasPrefix(w, "-cuid=") && !slices.Contains(job.Args, w) ||
					!debug && toolchain.HasPrefix(w, "-fdebug-compilation-dir=", "-fcoverage-compilation-dir=")
			})
		}
		numbered, used := steps.Numbered(words, scratch, numbers)
		for _, file := range used {
			if earlier, ok := lastUse[file]; ok && earlier != i {
				needs[i] = append(needs[i], earlier)
			}
			lastUse[file] = i
		}
		key = append(append(key, strconv.Itoa(i), st[0]), numbered...)
	}
	// Newer versions export a symbol named after the flags, so variants with the same tokens must not share an object.
	if version, _ := strconv.Atoi(p.version); version >= firstToExportID && job.Language == lang.HIP && slices.ContainsFunc(p.steps, isHostPass) {
		key = append(key, job.Search.Defines...)
	}
	needs[len(needs)-1] = steps.Before(len(needs) - 1)
	return key, needs
}

// firstToExportID is the first version of Clang that puts __hip_cuid_ID into an object.
const firstToExportID = 17

func isHostPass(st step) bool { return st[1] == "-cc1" && !slices.Contains(st, "-fcuda-is-device") }
