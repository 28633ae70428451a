package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/history"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// compileTime is how long each fake compile takes, on synctest's clock.
const compileTime = 10 * time.Second

// fakeToolchain compiles a text to itself, without what follows "//". The text "error" does not compile.
type fakeToolchain struct {
	memory int64 // that is free; 0 if that is unknown

	mu       sync.Mutex
	texts    map[string]string   // by kernel
	cached   map[string]bool     // by kernel and text
	builds   map[string][]string // the good texts of each kernel, oldest first
	compiles []string            // the kernels whose compile began, in order
}

func code(text string) string {
	code, _, _ := strings.Cut(text, "//")
	return code
}

func (f *fakeToolchain) NewChecker(ws *workspace.Workspace) func(Check) Checked {
	return func(c Check) Checked {
		f.mu.Lock()
		defer f.mu.Unlock()
		text := f.texts[c.Kernel.Name]
		if f.cached[c.Kernel.Name+text] {
			return Checked{Report: f.report(ws, c.Kernel, c.Before, text, model.Hit)}
		}
		return Checked{Report: f.report(ws, c.Kernel, c.Before, text, "")}
	}
}

func (*fakeToolchain) Preview(context.Context, Job) *model.EarlyNews { return nil }
func (*fakeToolchain) Idle(context.Context)                          {}
func (*fakeToolchain) Close()                                        {}
func (f *fakeToolchain) FreeMemory() (int64, bool)                   { return f.memory, f.memory > 0 }

// The toolchain is the --exec command too, which takes as long as a compile, and is listed among them as "!".
func (*fakeToolchain) String() string { return "bench" }

func (f *fakeToolchain) Run(context.Context, *workspace.Workspace) *model.Exec {
	f.mu.Lock()
	f.compiles = append(f.compiles, "!")
	f.mu.Unlock()
	time.Sleep(compileTime)
	return &model.Exec{Command: f.String()}
}

func (f *fakeToolchain) Build(ctx context.Context, job Job) (*workspace.Report, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	name := job.Kernel.Name
	text := f.texts[name]
	switch {
	case !job.Request.Force && slices.ContainsFunc(f.builds[name], func(old string) bool { return code(old) == code(text) }):
		return f.report(job.Workspace, job.Kernel, job.Before, text, model.Cutoff), nil
	case job.Request.NoCompile:
		return f.report(job.Workspace, job.Kernel, job.Before, text, ""), nil
	}
	f.compiles = append(f.compiles, short(name))
	f.mu.Unlock()
	select {
	case <-time.After(compileTime):
	case <-ctx.Done():
	}
	f.mu.Lock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return f.report(job.Workspace, job.Kernel, job.Before, text, model.Compiled), nil
}

// report gives a missing result for no outcome.
func (f *fakeToolchain) report(ws *workspace.Workspace, k *project.Kernel, before workspace.Standing, text string, outcome model.Outcome) *workspace.Report {
	r := &workspace.Report{Kernel: ws.Builder().Describe(k), Result: &engine.Result{Outcome: outcome}}
	r.Kernel.Outcome, r.Result.Changes = outcome, []record.Change{{Path: k.Job.Source, Verb: record.Edited}}
	builds := f.builds[k.Name]
	switch {
	case outcome == "":
	case text == "error":
		r.Result.Status, r.Kernel.State, r.Kernel.Reason = engine.Failed, model.Failed, "it does not compile"
	default:
		r.New = len(builds) == 0 || builds[len(builds)-1] != text
		if r.New {
			builds = append(builds, text)
		}
		r.Result.Status, r.Kernel.State, r.Kernel.Artifact = engine.Good, model.Fresh, code(text)
		r.Kernel.CodeChanged = len(builds) < 2 || code(builds[len(builds)-2]) != code(text)
		r.Result.Artifact = cache.Blob{Sum: digest.OfFields(code(text))}
		r.Since = workspace.CodeChange{Build: len(builds), Changed: before.Artifact != r.Result.Artifact}
		if r.Since.Changed {
			r.Since.Functions = []model.Delta{{Function: model.Function{Name: "main", Symbol: "main"}, Change: model.Changed, Before: &model.Function{}}}
		}
	}
	if outcome != "" {
		r.Inputs, f.cached[k.Name+text], f.builds[k.Name] = digest.OfFields(text), true, builds
	}
	r.History.Builds = make([]history.Build, len(builds))
	return r
}

// Stories name a kernel by a letter.
func long(letters string) (names []string) {
	for _, letter := range strings.Fields(letters) {
		names = append(names, letter+".cl")
	}
	return names
}

func short(name string) string { return filesys.Stem(name) }

// story is a server over a fake toolchain, in a synctest bubble. The story itself is the source of saves.
type story struct {
	*testing.T
	BaseSource
	loop  *Loop
	tools *fakeToolchain
}

type setting struct {
	jobs, cap int
	memory    int64
	exec      bool
}

// tell runs a story with the kernels a to d, once all are fresh.
func tell(t *testing.T, with setting, steps func(*story)) {
	root := filesys.Real(t.TempDir())
	config := fmt.Sprintf("jobs = %d\nmax_background = %d\n[[kernel]]\nsrc = '*.cl'\ncmd = ['true', '{src}', '{out}']\n", cmp.Or(with.jobs, 1), cmp.Or(with.cap, 10))
	store, err := cache.Open(t.TempDir())
	err = errors.Join(err, os.WriteFile(filepath.Join(root, "kdev.toml"), []byte(config), 0o600))
	for _, name := range long("a b c d") {
		err = errors.Join(err, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	}
	ws, errOpen := workspace.Open(workspace.Options{Root: root, Store: store, Env: []string{"PATH=/usr/bin:/bin", "KDEV_TRUST=1"}, Arch: []string{"sm_90"}})
	if err := errors.Join(err, errOpen); err != nil {
		t.Fatal(err)
	}
	for _, k := range ws.Project.Kernels {
		k.Job.Uncacheable = "" // The fake toolchain knows what it reads.
	}
	synctest.Test(t, func(t *testing.T) {
		s := &story{T: t, tools: &fakeToolchain{texts: map[string]string{}, cached: map[string]bool{}, builds: map[string][]string{}}}
		s.write("a b c d", "0")
		s.tools.memory = with.memory
		options := Options{Watch: true, Builder: s.tools, Sources: []Source{s}}
		if with.exec {
			options.Exec = s.tools
		}
		s.loop, err = Start(ws, options)
		s.must(err)
		defer s.loop.Close()
		s.query(Query{Build: true})
		s.finish()
		s.tools.compiles = nil
		steps(s)
	})
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
	s.pass(time.Second)
}

func (s *story) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// write changes kernels' inputs with no file event.
func (s *story) write(letters, text string) {
	s.tools.mu.Lock()
	defer s.tools.mu.Unlock()
	for _, name := range long(letters) {
		s.tools.texts[name] = text
	}
}

// save writes, and then reports a change of path that reaches the kernels.
func (s *story) save(path, letters, text string) {
	s.write(letters, text)
	s.announce(path, letters, time.Now().Add(time.Millisecond))
}

func (s *story) announce(path, letters string, changed time.Time) {
	path = s.Workspace().Abs(path)
	change := Change{Reach: map[string][]string{}, Times: map[string]time.Time{path: changed}}
	for _, name := range long(letters) {
		change.Reach[name] = []string{path}
	}
	s.must(s.Apply(change))
}

func (s *story) query(q Query) *model.Status {
	status, err := s.loop.Sync(context.Background(), q)
	s.must(err)
	return status
}

func (s *story) finish() { s.pass(10 * compileTime) }

// expect compares the states of a to d, each with its code if it is fresh.
func (s *story) expect(want string) {
	s.Helper()
	var states []string
	for _, k := range s.Snapshot().Kernels {
		states = append(states, string(k.State)+k.Artifact)
	}
	if got := strings.Join(states, " "); got != want {
		s.Errorf("the states are %q, want %q", got, want)
	}
}

func (s *story) expectCompiles(want string) {
	s.Helper()
	s.tools.mu.Lock()
	defer s.tools.mu.Unlock()
	if got := strings.Join(s.tools.compiles, " "); got != want {
		s.Errorf("compiled %q, want %q", got, want)
	}
}
