package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/observer"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/preview"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Options say what `kdev run` does besides observing.
type Options struct {
	Project workspace.Options
	Live    bool
	// Capture matches the names of the functions to capture, or is nil.
	Capture      func(name string) bool
	CaptureLimit int64
	// Say gets each line for the terminal. Calls do not overlap.
	Say func(line string)
}

// Supervisor is the part of `kdev run` that follows a command's processes. It needs no server.
type Supervisor struct {
	options Options
	run     *journal.Run
	library string
	began   time.Time

	cancel  context.CancelFunc
	ending  chan struct{}
	workers sync.WaitGroup

	// The rest belongs to the goroutine of follow, but for the loader's index.
	loader
	processes map[string]*followed
	narrator  Narrator
	stored    int
	previews  preview.Previews
}

// followed is a process, and how much of its record has been acted on.
type followed struct {
	*journal.Process
	compiles, answered, captures, uncaptured int
	modules                                  map[int]bool
	warned                                   bool // that an order cannot be written
	seen                                     string
	previews                                 []journal.Swap // that no full compile has confirmed yet
}

// Supervise prepares a run. Its error says why the command cannot be observed.
func Supervise(ctx context.Context, options Options) (*Supervisor, error) {
	store := options.Project.Store
	library, err := observer.Build(ctx, store.StateDir("observer"), toolchain.Command{Env: options.Project.Env}.Getenv("PATH"))
	if err != nil {
		return nil, err
	}
	run, err := journal.Begin(workspace.StateDir(store, options.Project.Root))
	if err != nil {
		return nil, err
	}
	s := &Supervisor{options: options, run: run, library: library, began: time.Now(), ending: make(chan struct{}), processes: map[string]*followed{}}
	s.index = sync.OnceValue(func() *source.Index {
		filter := walk.NewFilter(options.Project.Root, loadConfig(options.Project.Root).Exclude, []string{store.Dir()})
		return source.NewIndex(options.Project.Root, filter.SkipFolder)
	})
	s.project = options.Project
	if options.Live { // An edit may come at once, and the sources that it replaces are then needed.
		s.index()
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { s.follow(ctx) })
	if options.Capture != nil {
		s.workers.Go(s.answerCaptures)
	}
	return s, nil
}

// Environ returns the environment in which a command is observed.
func (s *Supervisor) Environ(env []string) []string {
	settings := observer.Settings{Run: s.run.Dir, Live: s.options.Live}
	if s.options.Capture != nil {
		settings.CaptureLimit = s.options.CaptureLimit
	}
	return observer.Environ(env, s.library, settings)
}

// SawGPU reports whether some process has called a GPU library.
func (s *Supervisor) SawGPU() bool { return len(journal.Processes(s.run.Dir)) > 0 }

// Finish gives the last verdicts once the command has ended. What is still compiling when ctx ends is unknown.
func (s *Supervisor) Finish(ctx context.Context) {
	close(s.ending)
	defer context.AfterFunc(ctx, s.cancel)()
	s.workers.Wait()
	s.cancel()
	s.previews.Close()
	s.run.End()
}

// The supervisor polls, which also works on NFS, and rests long enough to leave the program the CPU.
const (
	shortestRest = 20 * time.Millisecond
	longestRest  = time.Second
	restFactor   = 20
)

func (s *Supervisor) follow(ctx context.Context) {
	rest := shortestRest
	for {
		select {
		case <-s.ending:
			s.end(ctx)
			return
		case <-time.After(rest):
		}
		start, generation := time.Now(), s.generation()
		busy := s.step(ctx)
		rest = shortestRest
		if !busy && generation == s.generation() {
			rest = min(max(shortestRest, restFactor*time.Since(start)), longestRest)
		}
	}
}

func (s *Supervisor) generation() int {
	if s.judge == nil {
		return 0
	}
	return s.judge.index.Generation()
}

// readRecords brings some processes up to date, adds the run's new ones, and returns those that it read.
func (s *Supervisor) readRecords(known map[string]*followed) (read []*followed) {
	for _, folder := range journal.Processes(s.run.Dir) {
		p := known[folder]
		if p == nil {
			p = &followed{Process: &journal.Process{Folder: folder}, modules: map[int]bool{}}
		} else if !p.Running {
			continue
		}
		if p.Update() {
			known[folder], read = p, append(read, p)
		}
	}
	return read
}

// update reads the records, and returns the processes that have something new other than counts.
func (s *Supervisor) update() (changed []*followed) {
	for _, p := range s.readRecords(s.processes) {
		state := fmt.Sprint(len(p.Modules), len(p.Compiles), len(p.Captures), len(p.Uncaptured), len(p.Refusals), p.Lost)
		for _, f := range p.Functions {
			state += fmt.Sprint(f.Launches() > 0, f.Failures > 0, f.Graphs > 0, f.Order)
		}
		if state != p.seen {
			p.seen, changed = state, append(changed, p)
		}
	}
	return changed
}

// step acts on what is new, and reports whether anything was.
func (s *Supervisor) step(ctx context.Context) bool {
	changed := s.update()
	due := changed
	if s.options.Live {
		due = slices.DeleteFunc(s.all(), func(p *followed) bool { return !p.Running && !slices.Contains(changed, p) })
	}
	if len(due) == 0 {
		return false
	}
	s.awaitSaves(ctx)
	if s.load(len(changed) > 0) != nil {
		return false
	}
	var shown []model.Process
	now := map[unitKey]*build{}
	for _, p := range due {
		s.recordCompiles(ctx, p)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.options.Live {
		s.judge.beforeCompile = sync.OnceFunc(func() { s.sendPreviews(ctx, cancel, due) })
		defer func() { s.judge.beforeCompile = nil }()
	}
	for _, p := range due {
		if s.options.Live && p.Running {
			s.swap(ctx, p, now)
		}
		if ctx.Err() != nil {
			break
		}
		s.storeCaptures(ctx, p)
		shown = append(shown, s.judge.process(ctx, p.Process, now))
	}
	if ctx.Err() == nil {
		s.say(s.narrator.News(shown))
	}
	return len(changed) > 0 || ctx.Err() != nil
}

// awaitSaves reads the files once they hold still. An editor may be halfway through a save, and a save of several files is one edit.
func (s *Supervisor) awaitSaves(ctx context.Context) {
	for s.index().Refresh() && ctx.Err() == nil {
		time.Sleep(shortestRest)
	}
}

func (s *Supervisor) say(lines []string) {
	for _, line := range lines {
		s.options.Say(line)
	}
}

func (s *Supervisor) all() (all []*followed) {
	for _, folder := range slices.Sorted(maps.Keys(s.processes)) {
		all = append(all, s.processes[folder])
	}
	return all
}

func (s *Supervisor) end(ctx context.Context) {
	s.update()
	all := slices.DeleteFunc(s.all(), func(p *followed) bool { return !hasRun(p.Process) && len(p.Compiles) == 0 })
	if len(all) > 0 {
		s.index().Refresh()
		if err := s.load(true); err != nil {
			s.options.Say("cannot tell whether the program ran current code: " + s.options.Project.Explain(err))
			return
		}
	}
	var shown []model.Process
	now := map[unitKey]*build{}
	for _, p := range all {
		s.recordCompiles(ctx, p)
		s.storeCaptures(ctx, p)
		shown = append(shown, s.judge.process(ctx, p.Process, now))
	}
	s.say(s.narrator.News(shown))
	s.say(Summary(shown))
	launched := slices.ContainsFunc(shown, func(p model.Process) bool { return len(p.Functions) > 0 })
	if s.options.Capture != nil && s.stored == 0 {
		s.options.Say("captured nothing: no launch of a matching function of the project was stored; `kdev ps` lists what ran")
	} else if s.options.Live && !launched {
		s.options.Say("there was nothing to swap into: the command launched no function of the project through CUDA or OpenCL")
	}
}

// loadConfig leaves a broken kdev.toml for the project's load to report.
func loadConfig(root string) *config.Config {
	cfg, err := workspace.LoadConfig(root)
	if err != nil {
		return config.Default()
	}
	return cfg
}
