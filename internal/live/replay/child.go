package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// device is a GPU with a capture on it. Its methods are called from one thread.
type device interface {
	// upload makes the regions, and keeps their content for restore.
	upload(memory [][]byte) error
	load(side Side, code Code) error
	// restore puts back what some regions held at the capture.
	restore(side Side, regions []int) error
	// run launches a side once, and waits for it.
	run(side Side) error
	// time is run with cold caches. It returns microseconds by the device's clock.
	time(side Side) (float64, error)
	// read returns a part of a region, which is valid until the next call. It is nil for a variable that the side lacks.
	read(side Side, region int, offset, size uint64) ([]byte, error)
	// pointers says where the arguments lead.
	pointers() []pointer
	limits() limits
	// notes qualify the times that were just taken.
	notes() []string
}

// pointer is a place in a region that an argument holds the address of.
type pointer struct {
	argument, region int
	offset           uint64
}

var errAddressTaken = errors.New("the addresses of the capture are not free in a new process")

// child is one replay.
type child struct {
	Request
	dir     string
	capture *capture.Capture
	device  device
	// limit is how long a run may take.
	limit time.Duration
	mu    sync.Mutex // for the report
}

// Main is the child's. Its argument is the folder that Run made.
func Main(args []string) int {
	runtime.LockOSThread() // CUDA's current context belongs to a thread.
	debug.SetGCPercent(-1) // Nearly all that is allocated is needed to the end.
	if len(args) != 1 {
		return 2
	}
	c := &child{dir: args[0], limit: baselineLimit}
	text, err := os.ReadFile(filepath.Join(c.dir, requestName))
	if err != nil || json.Unmarshal(text, &c.Request) != nil {
		return 2
	}
	c.report(report{Timing: failure(Before, "the driver crashed")})
	timing, err := c.replay()
	if fault, ok := errors.AsType[*sideError](err); ok {
		timing = failure(fault.side, fault.Error())
	} else if err != nil {
		timing = failure(Before, err.Error())
	}
	c.report(report{Timing: timing, Busy: errors.Is(err, ErrBusy), Retry: errors.Is(err, errAddressTaken)})
	return 0
}

// failure blames the edit only for what the baseline did not do.
func failure(side Side, reason string) model.Timing {
	return model.Timing{Verdict: [...]model.Speed{model.UnknownSpeed, model.Crashed}[side], Outputs: model.UnknownOutputs, Reason: reason}
}

func (c *child) report(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text, _ := json.Marshal(r)                                         // Its numbers are finite.
	_ = filesys.ReplacePrivate(filepath.Join(c.dir, reportName), text) // The parent says that there is none.
}

// sideError is a launch that failed.
type sideError struct {
	side Side
	error
}

func (e *sideError) Error() string { return e.side.String() + " failed: " + e.error.Error() }

const (
	baselineLimit = time.Minute
	// The current build may take runLimit, or slowFactor times as long as the baseline's first run.
	runLimit   = 5 * time.Second
	slowFactor = 20
)

// guarded does work that launches a side. If that does not end, neither does the call: the process does.
func (c *child) guarded(side Side, work func() error) error {
	limit := c.limit
	watchdog := time.AfterFunc(limit, func() {
		c.report(report{Timing: failure(side, fmt.Sprintf("%s did not end within %s, as in an endless loop", side, limit.Round(time.Second)))})
		os.Exit(0)
	})
	defer watchdog.Stop()
	if err := work(); err != nil {
		return &sideError{side, err}
	}
	return nil
}

func (c *child) replay() (timing model.Timing, err error) {
	outer, err := cache.Open(c.CacheDir)
	if err != nil {
		return timing, err
	}
	store, err := capture.Open(outer, c.StateDir)
	if err != nil {
		return timing, err
	}
	if c.capture = store.Get(c.Capture); c.capture == nil {
		return timing, errors.New("the capture is gone; run the program under `kdev run --capture` again")
	}
	var memory [][]byte
	unpacked := make(chan error, 1)
	go func() {
		var err error
		memory, err = unpack(store, c.capture)
		unpacked <- err
	}()
	open := map[journal.API]func(*capture.Capture, bool) (device, error){journal.CUDA: openCUDA, journal.OpenCL: openOpenCL}
	if c.device, err = open[c.capture.Origin.Module.API](c.capture, c.OnlyIfIdle); err != nil {
		return timing, err
	}
	logStep("opened the device")
	if err := <-unpacked; err != nil {
		return timing, fmt.Errorf("cannot read the capture (%w); run the program under `kdev run --capture` again", err)
	}
	logStep("unpacked the capture")
	if err := c.device.upload(memory); err != nil {
		return timing, err
	}
	logStep("uploaded it")
	for side, code := range c.Code {
		if err := c.device.load(Side(side), code); err != nil {
			return timing, fmt.Errorf("the driver cannot load %s: %w", Side(side), err)
		}
	}
	logStep("loaded the builds")
	timing, written, err := c.compare(memory)
	if err == nil {
		logStep("compared the outputs")
		err = c.measure(&timing, written)
		logStep("timed them")
	}
	return timing, err
}

var started = time.Now()

func logStep(step string) { slog.Debug("replay "+step, "elapsed", time.Since(started)) }

// guardSize is how much is watched past the end of an allocation, where an index that is off by one writes.
const guardSize = 4096

func unpack(store *capture.Store, c *capture.Capture) ([][]byte, error) {
	memory := make([][]byte, len(c.Launch.Regions))
	for i, r := range c.Launch.Regions {
		guard := uint64(guardSize)
		for _, other := range c.Launch.Regions {
			if other.Address > r.Address {
				guard = min(guard, other.Address-r.Address-r.Size)
			}
		}
		if r.Variable != "" {
			guard = 0
		}
		memory[i] = make([]byte, r.Size+guard)
		for at := range memory[i][r.Size:] {
			memory[i][r.Size+uint64(at)] = 0xa5
		}
		if err := store.Read(c, i, memory[i][:r.Size]); err != nil {
			return nil, err
		}
	}
	return memory, nil
}
