package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
)

// LimitVariable sets how much memory one capture may hold.
const LimitVariable = "KDEV_CAPTURE_SIZE"

// DefaultLimit leaves room for a few captures under the cache's default cap.
const DefaultLimit = 1 << 30

// answerCaptures tells processes which functions to capture. They wait for it, so it never compiles, and has
// a loader of its own.
func (s *Supervisor) answerCaptures() {
	processes, own := map[string]*followed{}, &loader{project: s.options.Project, index: s.index}
	for {
		select {
		case <-s.ending:
			return
		case <-time.After(2 * time.Millisecond):
		}
		for _, p := range s.readRecords(processes) {
			if p.answered == 0 && len(p.Functions) > 0 {
				s.index().Refresh()
			}
			for ; p.answered < len(p.Functions); p.answered++ {
				f := p.Functions[p.answered]
				wanted, variables := s.wantsCapture(own, p, f)
				debuglog.Ignore(p.Answer(f, wanted, variables), "answer the observer")
			}
		}
	}
}

func (s *Supervisor) wantsCapture(own *loader, p *followed, f *journal.Function) (wanted bool, variables []string) {
	m, symbol := p.Modules[f.Module], gpubin.Symbol(f.Name)
	name := gpubin.PlainName(symbol)
	if m.API == "" || !s.options.Capture(name) || !mayBeProjects(s.index(), m, f.Name) {
		return false, nil
	}
	if m.API == journal.CUDA && m.File == "" && !own.hasKernelWith(p, name) {
		return false, nil
	}
	data, err := p.Image(m)
	if err != nil || m.API == journal.OpenCL {
		return err == nil, nil
	}
	image, err := gpubin.ImageFor(data, f.Capability)
	if err != nil {
		return false, nil
	}
	// An edit may make the function read any constant. A __device__ variable that it does not use may not be loaded.
	for name, v := range image.Variables {
		if !v.Points && (v.Constant || slices.Contains(image.Entries[symbol].Variables, name)) {
			variables = append(variables, v.Raw)
		}
	}
	slices.Sort(variables)
	return true, variables
}

// hasKernelWith reports whether a kernel of the project may have a function of a module that came from memory.
// What the process has compiled counts among the kernels.
func (l *loader) hasKernelWith(p *followed, name string) bool {
	if l.load(true) != nil {
		return false
	}
	l.record(p.newCompiles())
	return len(l.judge.kernelsWith(name, false)) > 0
}

// storeCaptures moves what a process has captured into the cache.
func (s *Supervisor) storeCaptures(ctx context.Context, p *followed) {
	for ; p.uncaptured < len(p.Uncaptured); p.uncaptured++ {
		r := p.Uncaptured[p.uncaptured]
		s.options.Say(fmt.Sprintf("cannot capture %s: %s", gpubin.PlainName(gpubin.Symbol(p.Functions[r.Function].Name)), s.explainRefusal(r)))
	}
	for ; p.captures < len(p.Captures); p.captures++ {
		raw := p.Captures[p.captures]
		f, path := p.Functions[raw.Function], filepath.Join(p.Folder, filepath.Base(raw.File))
		c, err := s.storeCapture(ctx, p.Process, raw, path)
		_ = os.Remove(path) // The run's end removes what is left.
		if err != nil {
			s.options.Say(fmt.Sprintf("cannot capture %s: %v", gpubin.PlainName(gpubin.Symbol(f.Name)), err))
		} else if c != nil {
			memory, stored := c.Size()
			s.stored++
			s.options.Say(fmt.Sprintf("captured %s (%s), %s: %s, stored in %s", c.Name, c.Kernel, c.Launch.Shape, bytesOf(memory), bytesOf(stored)))
		}
	}
}

func bytesOf(n int64) string { return humanize.IBytes(uint64(n)) }

func (s *Supervisor) explainRefusal(r journal.Refusal) string {
	switch r.Cause {
	case journal.TooLarge:
		return fmt.Sprintf("it can reach %s or more, and the limit is %s; a pointer's allocation may be a whole pool, so use smaller inputs, or raise %s",
			bytesOf(r.Size), bytesOf(s.options.CaptureLimit), LimitVariable)
	case journal.TooManyRegions:
		return "it can reach too many allocations"
	case journal.CannotWrite:
		return "the cache's disk is full; free some space, or set KDEV_CACHE_DIR to another folder"
	case journal.UnknownArguments:
		return "an argument is not a value or a buffer"
	case journal.UnknownVariable:
		return "the driver does not give the address of one of its module's variables"
	default:
		return "the driver cannot read its memory"
	}
}

// storeCapture returns nil for a library's function.
func (s *Supervisor) storeCapture(ctx context.Context, p *journal.Process, raw journal.Capture, path string) (*capture.Capture, error) {
	j, f := s.judge, p.Functions[raw.Function]
	l := j.linkOf(ctx, p, f)
	if l == nil {
		return nil, nil
	}
	current := j.current(ctx, l, map[unitKey]*build{})
	if current == nil {
		return nil, errors.New(l.trouble)
	}
	name := gpubin.PlainName(gpubin.Symbol(f.Name))
	c := &capture.Capture{
		Name: name, Raw: f.Name, Kernel: current.kernel, Time: raw.Time.Time(), Origin: l.Origin, Baseline: l.base,
		Hosts: j.hostFiles(l, []string{name}), Launch: raw.Launch,
	}
	store, err := j.store()
	if err != nil {
		return nil, err
	}
	memory, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600) // A launch may reach no memory.
	if err != nil {
		return nil, err
	}
	defer func() { _ = memory.Close() }()
	image := l.data
	if l.Module.API == journal.CUDA {
		image = l.running.Data
	}
	// Captures of an earlier run may have been made by other host code, with shapes that no longer occur.
	outdated := slices.DeleteFunc(store.List(), func(old *capture.Capture) bool {
		return old.Kernel != c.Kernel || old.Name != c.Name || old.Key() == c.Key() || old.Time.After(s.began)
	})
	if err := errors.Join(store.Put(c, image, memory), store.Remove(outdated...)); err != nil {
		return nil, err
	}
	limit, err := j.ws.CacheLimit()
	if err == nil {
		j.ws.Store.MaybeGC(limit)
	}
	if store.Get(c.Key()) == nil {
		return nil, fmt.Errorf("it does not fit under the cache's cap of %s; raise KDEV_CACHE_SIZE", bytesOf(limit))
	}
	return c, nil
}
