package generate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	// maxTries bounds the runs of a generator whose inputs keep moving.
	maxTries = 5
	// maxLog keeps the end of the output, where a script says what went wrong.
	maxLog = 16 << 10
)

// attempt is one run of a generator.
type attempt struct {
	run
	found    []string
	products map[string]product
	log      tail
}

// run runs a generator, unless another process has just done so.
func (s *Set) run(ctx context.Context, g *config.Generator, mode Mode) *Report {
	if lock, err := s.lock(ctx, g, "run"); err == nil {
		defer lock.Unlock()
	}
	r := s.check(g)
	for try, again := 0, r.due(mode); again && try < maxTries && ctx.Err() == nil; try++ {
		a := &attempt{}
		err := s.attempt(ctx, g, r.memory.Found, a)
		if ctx.Err() != nil {
			break
		}
		started := r.now
		s.remember(g, func(m *memory) {
			var done installation
			m.Found = lists.Distinct(append(m.Found, a.found...))
			now := s.see(g, m.Found)
			if again = a.outdated(started, now); !again {
				done, err = s.conclude(g, m, a, err)
			}
			if !again && err != nil {
				m.Failure = &failure{fileSums: s.see(g, m.Found), Reason: err.Error(), Log: model.PlainLog(a.log)}
			}
			r = s.assess(g, m)
			r.installation = done
		})
	}
	return r
}

// outdated reports whether an input changed during the run.
func (a *attempt) outdated(started, now fileSums) bool {
	if a.Inputs == nil { // It never began.
		return !maps.Equal(started.Inputs, now.Inputs)
	}
	return !maps.Equal(a.Inputs, now.Inputs)
}

// conclude files a good run, and puts its outputs in place if the user asked for that.
func (s *Set) conclude(g *config.Generator, m *memory, a *attempt, failed error) (done installation, err error) {
	if failed != nil {
		return done, failed
	}
	if m.Baseline != nil {
		for _, name := range a.found { // Learning of an input is no change to it.
			m.Baseline.Inputs[name] = a.Inputs[name]
		}
	}
	if g.Run {
		done, err = s.install(m, a)
	}
	m.add(a.run)
	return done, err
}

// attempt runs a generator on a copy of the project. Its error words the failure.
func (s *Set) attempt(ctx context.Context, g *config.Generator, found []string, a *attempt) error {
	folder, err := s.Store.Scratch()
	if err != nil {
		return err
	}
	defer folder.Remove()
	c := &scratch{Set: s, entry: g, dir: filesys.Real(folder.Dir), opened: map[string]bool{}}
	if err := c.fill(ctx, found); err != nil {
		return fmt.Errorf("the project cannot be copied for it: %w", err)
	}
	if err = c.execute(ctx, &a.log); err == nil && c.ignoredOutputs() {
		// It may skip files that exist, or write elsewhere. Neither shows that they are current.
		c.removeOutputs()
		err = c.execute(ctx, &a.log)
	}
	read := c.read()
	a.log, a.found, a.Inputs = c.restore(a.log), read.names(), c.inputs
	maps.Copy(a.Inputs, read)
	if err != nil {
		return err
	}
	if a.products, a.Outputs, err = c.collect(); err != nil {
		return err
	}
	present := maps.Clone(a.Outputs)
	maps.DeleteFunc(present, func(name string, _ digest.Sum) bool { return a.Outputs[name].IsZero() })
	if absent := missing(g, present); len(absent) > 0 {
		return fmt.Errorf("it did not write %s; correct outputs at line %d of %s, or the command", model.Some(absent, maxNames), g.Line, config.FileName)
	}
	return nil
}

func (c *scratch) execute(ctx context.Context, log *tail) error {
	cmd := toolchain.Command{Dir: c.root(), Args: c.command(), Env: append(slices.Clip(c.Env), "PWD="+c.root())}
	program, _ := proc.LookPath(cmd.Args[0], cmd.Dir, cmd.Getenv("PATH"))
	if program == "" {
		return fmt.Errorf("%s is missing or not executable; install it, or correct cmd at line %d of %s", c.entry.Cmd[0], c.entry.Line, config.FileName)
	}
	timedOut := fmt.Errorf("it timed out after %v; if it needs longer, raise timeout in %s", c.Config.Timeout, config.FileName)
	ctx, cancel := context.WithTimeoutCause(ctx, c.Config.Timeout, timedOut)
	defer cancel()
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	// A generator that names the project by its absolute path writes into the copy all the same.
	confined := ptrace.Options{Overlay: ptrace.NewOverlay(c.dir, c.dir, c.Root)}
	exit, seen, err := group.Observe(ctx, proc.Spec{Path: program, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env, Stdout: log, Stderr: log}, confined)
	c.noteReads(seen)
	switch {
	case err != nil:
		return errors.New(string(c.restore([]byte(err.Error()))))
	case exit.Killed():
		return errors.New("it was killed by a signal")
	case !exit.OK():
		return fmt.Errorf("it failed with exit code %d%s", exit.Code, lastLine(model.PlainLog(c.restore(*log))))
	}
	return nil
}

func lastLine(log string) string {
	if log = strings.TrimSpace(log); log == "" {
		return ""
	}
	const maxLength = 200
	return fmt.Sprintf(": %.*s", maxLength, log[strings.LastIndexByte(log, '\n')+1:])
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-maxLog, 0):]
	return len(p), nil
}
