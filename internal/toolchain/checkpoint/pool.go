// Package checkpoint stops a compiler after the start of its input, and forks it for each input that starts the same.
//
// The stopped process cannot depend on the rest, which is not in its file until the fork. It is observed like any step:
// what it used must still be the same at each fork, and all of that goes into the compile's record. Whatever goes
// wrong, the caller runs the compiler in the ordinary way. This needs Linux, and a compiler that reads with fopen.
package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

const (
	// maxKept serves the host's and one target's front end for two kernels.
	maxKept = 4
	// minPrefix is about a second of parsing. The CUDA runtime's headers alone are less.
	minPrefix = 2 << 20
	// margin is left before the first change, so that an edit a little further up also finds the checkpoint.
	margin = 128 << 10
	// memoryPerByte is what a front end and its fork take for each byte of input, with some to spare.
	memoryPerByte = 256
	maxIdle       = 30 * time.Minute
	// watchInterval is how soon a checkpoint gives way when memory runs short.
	watchInterval = 2 * time.Second
)

// Step is one run of a compiler. All its files are in the build's scratch folder.
type Step struct {
	Key  digest.Sum // covers Dir, Env and Args, but for the scratch folder and Stem
	Dir  string
	Env  []string
	Args []string // for a shell that becomes the compiler
	// Stem is in the name of each file, and differs from run to run. The outputs in Spelling have it in their text too.
	Stem     string
	Spelling []string
	Source   string
	Text     []byte   // what Source holds
	Headers  int      // how much of Text is unlikely to be edited
	Inputs   []string // the other files that it reads
	// Spares protects the checkpoints that were used since then from being ended to make room.
	Spares time.Time
}

// Pool holds a few checkpoints. It is safe for concurrent use.
type Pool struct {
	store      *cache.Store
	freeMemory func() (int64, bool)
	watchers   sync.WaitGroup

	libraryOnce sync.Once
	library     aliased
	libraryErr  error

	mu     sync.Mutex
	kept   []*checkpoint // the last used comes last
	closed bool
}

// checkpoint is a place in the pool. While it is busy, one Run has it to itself.
type checkpoint struct {
	key  digest.Sum
	busy bool
	used time.Time

	*process            // nil if there is none
	inputs   digest.Sum // of Step.Inputs
	record   digest.Sum // the key of a memo that holds while all that the process used is the same
	unfit    digest.Sum // a prefix after which the compiler could not be stopped
}

// NewPool starts nothing yet.
func NewPool(store *cache.Store) *Pool { return &Pool{store: store, freeMemory: proc.AvailableMemory} }

// Run runs a step from a checkpoint, which it makes on the way if there is none. If the outcome is nil, the caller must run the step.
func (p *Pool) Run(ctx context.Context, build toolchain.BuildEnv, step Step) *toolchain.Outcome {
	if runtime.GOOS != "linux" || step.Headers-margin < minPrefix {
		return nil
	}
	c := p.claim(step)
	if c == nil {
		return nil
	}
	defer p.release(c)
	err := p.prepare(ctx, c, build, step)
	var out *toolchain.Outcome
	if err == nil {
		if out, err = c.resume(ctx, build, step); errors.Is(err, errUnfit) {
			c.unfit = digest.Of(step.Text[:c.cut])
		}
	}
	if err != nil && !errors.Is(err, errForkCancelled) {
		slog.Debug("no checkpoint", "input", step.Source, "error", err)
		c.end()
	}
	return out
}

// prepare leaves c with a process that is stopped within the step's text.
func (p *Pool) prepare(ctx context.Context, c *checkpoint, build toolchain.BuildEnv, step Step) error {
	var stream digest.Stream
	for _, path := range step.Inputs {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		stream.Bytes(data)
	}
	inputs, cut := stream.Sum(), step.Headers-margin
	if c.process != nil {
		build.Group.Lead(c.group)
		last, _ := os.ReadFile(c.source) // Without it, nothing is the same.
		same := lists.CommonPrefix(last, step.Text)
		if same-margin >= minPrefix {
			cut = min(cut, same-margin)
		}
		// One that an edit in an early header placed makes way for one that saves twice as much.
		if same >= c.cut && c.cut >= cut/2 && inputs == c.inputs && c.isIn(step.Dir) {
			if _, holds := build.Memo.Recall(c.record); holds {
				slog.Debug("resuming a checkpoint", "input", step.Source, "bytes", c.cut)
				return nil
			}
		}
		c.end()
	}
	prefix := digest.Of(step.Text[:cut])
	if free, _ := p.freeMemory(); free < int64(len(step.Text))*memoryPerByte {
		return errors.New("memory is short")
	} else if prefix == c.unfit {
		return errUnfit
	}
	library, err := p.libraryPath()
	if err != nil {
		return err
	}
	stopped, err := start(ctx, p.store, library, build, step, cut)
	if errors.Is(err, errUnfit) {
		c.unfit = prefix
	}
	if err != nil {
		return err
	}
	c.process, c.inputs, c.record = stopped, inputs, digest.OfFields("checkpoint", rand.Text())
	build.Observed(stopped.used)
	build.Memo.Remember(c.record, []byte("checkpoint"), stopped.used)
	p.watchers.Go(func() { p.watch(c, stopped) })
	return nil
}

// claim returns the step's place, or nil if there is none to be had.
func (p *Pool) claim(step Step) *checkpoint {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &checkpoint{key: step.Key}
	i := slices.IndexFunc(p.kept, func(other *checkpoint) bool { return other.key == step.Key })
	if i >= 0 {
		c = p.kept[i]
	} else if len(p.kept) == maxKept {
		if i = slices.IndexFunc(p.kept, func(other *checkpoint) bool { return !other.busy && other.used.Before(step.Spares) }); i < 0 {
			return nil
		}
		p.kept[i].end()
	}
	if c.busy || p.closed {
		return nil
	}
	if i >= 0 {
		p.kept = slices.Delete(p.kept, i, i+1)
	}
	c.busy, p.kept = true, append(p.kept, c)
	return c
}

func (p *Pool) release(c *checkpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.busy, c.used = false, time.Now()
}

// watch ends a process that has long been idle, or that takes more memory than is left.
func (p *Pool) watch(c *checkpoint, stopped *process) {
	for {
		select {
		case <-stopped.ended:
			return
		case <-time.After(watchInterval):
		}
		free, _ := p.freeMemory()
		p.mu.Lock()
		if !c.busy && c.process == stopped && (free < stopped.memory || time.Since(c.used) > maxIdle) {
			c.end()
		}
		p.mu.Unlock()
	}
}

func (c *checkpoint) end() {
	if c.process != nil {
		c.close()
		c.process = nil
	}
}

// Close ends all processes, once no Run is under way.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, c := range p.kept {
		c.end()
	}
	p.mu.Unlock()
	p.watchers.Wait()
	p.library.release()
}
