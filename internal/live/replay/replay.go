// Package replay runs two builds of a function on a captured launch, compares what they write, and times them.
// It does so in a child process, which may crash or hang at no cost, and takes its GPU context with it.
package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/proc"
)

// Command is the argument that makes kdev a replaying child.
const Command = "__replay"

// Side is one of the two builds.
type Side int

// The sides.
const (
	Before Side = iota
	After
)

func (s Side) String() string { return [...]string{"the baseline", "the current build"}[s] }

// Code is a function in a CUDA image, or in OpenCL source.
type Code struct {
	Image []byte
	Name  string
	// Variables maps those of the capture to their names here. One that is left out keeps its initial value.
	Variables map[string]string
	// Shared is the dynamic shared memory that it takes, or nil for that of the captured launch.
	Shared *uint32
}

// Request asks for one comparison.
type Request struct {
	CacheDir, StateDir string
	Capture            cache.Key
	Code               [2]Code
	Parameters         []source.Parameter // as far as they are known
	// OnlyIfIdle gives ErrBusy, and makes no context, if another program is using the GPU.
	OnlyIfIdle bool
}

// ErrBusy means that the GPU was left alone.
var ErrBusy = errors.New("another program is busy on the GPU")

// report is what the child leaves in a file, each time that it gets further. The last one stands.
type report struct {
	Timing model.Timing
	Busy   bool
	// Retry says that the captured addresses were taken, which is chance.
	Retry bool
}

const (
	// timeLimit is for a child that the driver has hung. An endless kernel is stopped sooner: see runLimit.
	timeLimit = 3 * time.Minute
	maxTries  = 8
)

// Run compares two builds. The timing has its verdicts, and lacks its names.
func Run(ctx context.Context, store *cache.Store, env []string, req Request) (model.Timing, error) {
	self, err := os.Executable()
	if err != nil {
		return model.Timing{}, err
	}
	scratch, err := store.Scratch()
	if err != nil {
		return model.Timing{}, err
	}
	defer scratch.Remove()
	text, _ := json.Marshal(req) // Plain data cannot fail.
	if err := os.WriteFile(filepath.Join(scratch.Dir, requestName), text, 0o600); err != nil {
		return model.Timing{}, err
	}
	group := proc.NewGroup(proc.Foreground)
	defer group.Close()
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	spec := proc.Spec{Path: self, Args: []string{self, Command, scratch.Dir}, Dir: scratch.Dir, Env: env}
	if slog.Default().Enabled(ctx, slog.LevelDebug) {
		spec.Stderr = os.Stderr
	}
	for try := 1; ; try++ {
		exit, err := group.Run(limited, spec)
		if err != nil && (ctx.Err() != nil || limited.Err() == nil) {
			return model.Timing{}, err
		}
		var r report
		text, _ := os.ReadFile(filepath.Join(scratch.Dir, reportName)) // The child may have died first.
		switch {
		case json.Unmarshal(text, &r) != nil:
			return model.Timing{}, fmt.Errorf("the replay ended with status %d before it had begun", exit.Code)
		case r.Busy:
			return model.Timing{}, ErrBusy
		case r.Retry && try < maxTries:
			continue
		case err != nil:
			r.Timing.Reason += fmt.Sprintf(": it did not end within %s", timeLimit)
		case !exit.OK():
			r.Timing.Reason += ": its process died, as after an access out of bounds"
		}
		return r.Timing, nil
	}
}

const requestName, reportName = "request", "report"
