package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/preview"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
)

// swapEarly gives a process previews of an edit, so that it need not wait for the full compile. It returns a line for the terminal.
// It does so for all of the edited modules or for none, and only past the checks of any swap. Judge.swap then confirms or replaces them.
func (j *Judge) swapEarly(ctx context.Context, p *journal.Process, previews *preview.Previews) (line string, err error) {
	swaps, images := p.Swaps(p.Order), map[digest.Sum][]byte{}
	var names []string
	seen := map[int]bool{}
	for _, f := range p.Functions {
		l := j.links[linkKey{p.Folder, f.Module}]
		if seen[f.Module] || l == nil || !j.awaitsCompile(l) {
			continue
		}
		seen[f.Module] = true
		current := j.previewOf(ctx, p, l, previews)
		if current == nil {
			return "", nil
		}
		planned, cause := j.editOf(l, current).plan(p)
		if cause != "" || len(planned) == 0 {
			return "", nil
		}
		issued := p.Swaps(p.Order)
		for i, s := range planned {
			planned[i].Preview = true
			if !slices.ContainsFunc(issued, func(old journal.Swap) bool { return old.Module == s.Module && old.Hash == s.Hash }) {
				names = append(names, gpubin.PlainName(gpubin.Symbol(s.Name)))
			}
		}
		swaps = append(lists.Without(swaps, func(s journal.Swap) bool { return s.Module == f.Module }), planned...)
		images[current.imageSum()] = current.image.Data
	}
	if len(names) == 0 || ctx.Err() != nil {
		return "", nil
	}
	slices.Sort(names)
	return fmt.Sprintf("process %d gets a preview of %s, until the full compile ends", p.PID, model.Some(slices.Compact(names), maxNames)), p.Issue(swaps, images)
}

// awaitsCompile reports whether a module's kernel has no result for its sources as they are.
func (j *Judge) awaitsCompile(l *link) bool {
	k := j.ws.Kernel(l.kernel)
	return l.base != nil && k != nil && j.ws.Engine.NewChecker().Check(j.ws.Request(k)).Status == engine.Missing
}

// sendPreviews is called when a step is about to wait for a compile. From then on, a save calls cancel.
func (s *Supervisor) sendPreviews(ctx context.Context, cancel context.CancelFunc, due []*followed) {
	s.judge.cancelAtNextSave(ctx, cancel)
	s.awaitSaves(ctx)
	for _, p := range due {
		p.previews = nil
		if !p.Running {
			continue
		}
		line, err := s.judge.swapEarly(ctx, p.Process, &s.previews)
		s.warnOfOrder(p, err)
		if err == nil && line != "" {
			s.options.Say(line)
			p.previews = p.Swaps(p.Order)
		}
	}
}

// swap gives a process the code of the full compiles, and says if that is not what its previews were.
func (s *Supervisor) swap(ctx context.Context, p *followed, now map[unitKey]*build) {
	s.warnOfOrder(p, s.judge.swap(ctx, p.Process, now))
	final := p.Swaps(p.Order)
	if ctx.Err() == nil && slices.ContainsFunc(p.previews, func(early journal.Swap) bool {
		return !slices.ContainsFunc(final, func(f journal.Swap) bool { return f.Name == early.Name && f.Hash == early.Hash })
	}) {
		s.options.Say(fmt.Sprintf("the full compile did not bear out the preview in %d, which is withdrawn", p.PID))
	}
	p.previews = nil
}

func (s *Supervisor) warnOfOrder(p *followed, err error) {
	if err != nil && !p.warned {
		p.warned = true
		s.options.Say(fmt.Sprintf("cannot swap into %d: %v; free some space in the cache folder", p.PID, err))
	}
}

// previewOf returns a build in which the functions that a process launches are previews, or nil.
func (j *Judge) previewOf(ctx context.Context, p *journal.Process, l *link, previews *preview.Previews) *build {
	k := j.ws.Kernel(l.kernel)
	if _, isCUDA := l.backend.(cudaBackend); !isCUDA || k.Job.Relocatable || len(l.rivals()) > 0 || retargeted(k, l.running.Arch) != nil {
		return nil
	}
	last := j.ws.History.Kernel(k.Name).Last()
	in, known := j.inputsOfEarlier(k, last)
	lastCode, err := j.ws.Results().Code(k, last)
	if !known || err != nil {
		return nil
	}
	for path := range in.Sources {
		in.Sources[path], _ = readNow(path) // A save after this ends the context.
	}
	var launched, edited []string
	for _, f := range p.Functions {
		if f.Module != l.Module.ID {
			continue
		}
		symbol := gpubin.Symbol(f.Name)
		launched = append(launched, symbol)
		// One that earlier edits changed needs new code too.
		if !slices.ContainsFunc(lastCode.Functions, func(g model.Function) bool { return g.Hash == l.running.Entries[symbol].Hash }) {
			edited = append(edited, symbol)
		}
	}
	early := previews.Runnable(ctx, preview.Request{Workspace: j.ws, Kernel: k, First: launched}, edited)
	if early == nil || early.Since.Number != last.Number {
		return nil
	}
	image, err := gpubin.ImageOf(early.Binary, l.running.Arch)
	if err != nil {
		return nil
	}
	entries := maps.Clone(l.running.Entries)
	maps.Copy(entries, image.Entries)
	image.Entries = entries
	return &build{Inputs: in, kernel: k.Name, source: k.Source, image: image}
}

// cancelAtNextSave ends a context when a source of a linked module is saved, as a compile of the text before is then of no use.
func (j *Judge) cancelAtNextSave(ctx context.Context, cancel context.CancelFunc) {
	times := map[string]time.Time{}
	for _, l := range j.links {
		if l.base != nil {
			for path := range l.base.Sources {
				times[path] = filesys.Changed(path)
			}
		}
	}
	go func() {
		const interval = 100 * time.Millisecond
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			for path, when := range times {
				if !filesys.Changed(path).Equal(when) {
					cancel()
				}
			}
		}
	}()
}
