package live

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/replay"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Matches reports whether a function's name is a pattern, or fits it as a glob.
func Matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
	return matched || pattern == name
}

// Captures returns a project's captures.
func Captures(ws *workspace.Workspace) []*capture.Capture { return capture.List(ws.Store, ws.StateDir) }

// TimeOptions say how to time captures.
type TimeOptions struct {
	// Since gives a file's text at a baseline other than the captured build, if that is known. It is nil for that build.
	Since func(path string) ([]byte, bool)
	// OnSave passes over functions that have the code of their last timing, and gives way to other programs.
	OnSave bool
}

const recapture = "; a new capture is needed: rebuild the program, and run it under `kdev run --capture`"

// Time replays captures with their baseline and the current build. Its only error is the context's.
func (j *Judge) Time(ctx context.Context, captures []*capture.Capture, options TimeOptions) ([]model.Timing, error) {
	j.refresh()
	timings, now := []model.Timing{}, map[unitKey]*build{}
	for _, c := range captures {
		timing, err := j.timeOne(ctx, c, options, now)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if errors.Is(err, errUnchanged) {
			continue
		} else if err != nil {
			timing = model.Timing{Verdict: model.UnknownSpeed, Outputs: model.UnknownOutputs, Reason: err.Error()}
		}
		timing.Name, timing.Kernel, timing.Shape = c.Name, c.Kernel, c.Launch.Shape
		timings = append(timings, timing)
	}
	return timings, nil
}

var errUnchanged = errors.New("the function has not changed")

// linkCapture joins a capture to the project, as linkOf does a running module.
func (j *Judge) linkCapture(ctx context.Context, store *capture.Store, c *capture.Capture) (*link, error) {
	data, err := store.Image(c)
	if err != nil {
		return nil, errors.New("the capture is damaged" + recapture)
	}
	l := &link{Origin: c.Origin, backend: backends[c.Origin.Module.API], data: data, base: c.Baseline}
	j.resolve(ctx, l, c.Raw)
	if l.trouble != "" {
		return nil, errors.New(l.trouble)
	}
	return l, nil
}

func (j *Judge) timeOne(ctx context.Context, c *capture.Capture, options TimeOptions, now map[unitKey]*build) (timing model.Timing, err error) {
	store, err := j.store()
	if err != nil {
		return timing, err
	}
	l, err := j.linkCapture(ctx, store, c)
	if err != nil {
		return timing, err
	}
	symbol, current := gpubin.Symbol(c.Raw), j.current(ctx, l, now)
	if options.OnSave && !j.changedSinceTimed(c, l, current) {
		return timing, errUnchanged
	}
	if err := j.editOf(l, current).checkReplay(c); err != nil {
		return timing, err
	}
	before := l.running
	if options.Since != nil {
		earlier := l.backend.buildWith(ctx, j, l, current, func(path string) ([]byte, bool) {
			if j.isOwn(path) {
				return options.Since(path)
			}
			return readNow(path)
		})
		if err := j.editOf(l, earlier).checkReplay(c); err != nil {
			return timing, fmt.Errorf("at the baseline, %w", err)
		}
		before = earlier.image
	}
	if options.OnSave && j.isLaunching(ctx) {
		return timing, errSkipped
	}
	timing, err = replay.Run(ctx, j.ws.Store, j.ws.Env, replay.Request{
		CacheDir: j.ws.Store.Dir(), StateDir: j.ws.StateDir, Capture: c.Key(), OnlyIfIdle: options.OnSave,
		Code: [2]replay.Code{codeOf(before, l.running, symbol), codeOf(current.image, l.running, symbol)}, Parameters: parametersOf(c, current),
	})
	if errors.Is(err, replay.ErrBusy) {
		return timing, errSkipped
	} else if err != nil {
		return timing, err
	}
	if before.Entries[symbol].Hash == current.image.Entries[symbol].Hash && (timing.Verdict == model.Faster || timing.Verdict == model.Slower || timing.Reason == replay.TooNoisy) {
		timing.Notes = append(timing.Notes, "the machine code is the same, so the difference is noise")
		timing.Verdict, timing.Reason = model.SameSpeed, ""
	}
	if timing.Verdict == model.UnknownSpeed {
		return timing, nil
	}
	timing.Name, timing.Kernel, timing.Shape = c.Name, c.Kernel, c.Launch.Shape
	if options.Since == nil {
		j.keepTiming(store, c, l, current, timing)
	}
	return timing, nil
}

var errSkipped = fmt.Errorf("not timed, since %w; `kdev time` times it anyway", replay.ErrBusy)

// changedSinceTimed reports whether a save has given a captured function other code than it had at the last look.
func (j *Judge) changedSinceTimed(c *capture.Capture, l *link, current *build) bool {
	if current.image == nil { // The save's own line says that the build failed.
		return false
	}
	symbol := gpubin.Symbol(c.Raw)
	key, hash := fmt.Sprint(c.Key(), c.Time), current.image.Entries[symbol].Hash
	last, seen := j.timed[key]
	j.timed[key] = hash
	if !seen {
		last = l.running.Entries[symbol].Hash
	}
	return hash != last
}

// isLaunching reports whether an observed program is at work, which no OpenCL driver would tell.
func (j *Judge) isLaunching(ctx context.Context) bool {
	count := func() (launches uint64, running bool) {
		for _, folder := range journal.AllProcesses(j.ws.StateDir) {
			if p := (&journal.Process{Folder: folder}); journal.IsRunning(folder) && p.Update() {
				for _, f := range p.Functions {
					launches, running = launches+f.Launches(), true
				}
			}
		}
		return launches, running
	}
	before, running := count()
	if !running {
		return false
	}
	const watch = 300 * time.Millisecond
	select {
	case <-ctx.Done():
	case <-time.After(watch):
	}
	after, _ := count()
	return after != before
}

// codeOf gives a function of an image the captured variables that mean the same in it.
func codeOf(image, captured *gpubin.Image, symbol string) replay.Code {
	code := replay.Code{Image: image.Data, Name: image.Entries[symbol].Raw, Variables: map[string]string{}, Shared: sharedOf(image)}
	for name, old := range captured.Variables {
		if v := image.Variables[name]; v.Initial == old.Initial {
			code.Variables[old.Raw] = v.Raw
		}
	}
	return code
}

// parametersOf takes the names from the source, and the types from the symbol where it has them, as for a template.
func parametersOf(c *capture.Capture, b *build) []source.Parameter {
	if b.recorded != nil {
		return recordedParameters(b.recorded, len(c.Launch.Arguments))
	}
	if b.outline == nil {
		b.outline = source.NewOutline(b.Sources)
	}
	declared := b.outline.Parameters(c.Name, len(c.Launch.Arguments))
	mangled := source.ParseSignature(gpubin.Demangle(gpubin.Symbol(c.Raw)))
	if len(mangled) != len(c.Launch.Arguments) {
		return declared
	}
	for i := range declared {
		mangled[i].Name = declared[i].Name
	}
	return mangled
}
