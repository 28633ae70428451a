package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Cluster compiles on machines that see this one's files at the same paths.
type Cluster struct {
	Exec   []string // what to put before a program to run it there
	Kdev   string   // the program that the nodes run
	Dir    string
	Env    []string
	Store  *cache.Store
	Engine *engine.Engine
	// Silence is how long a job that has started may say nothing. 0 is the default.
	Silence time.Duration
}

// MayLeave reports whether a job gives the same on another machine, in a way that a record can show.
func MayLeave(job *toolchain.Job) bool {
	return job.Program != "" && job.Uncacheable == "" && !job.Native && !job.CheckOnly() && job.Language != lang.Triton
}

// Build is engine.Build on a node. inputs are the files that the job is known to read, and started
// is called with Result.Where once a node has the job. An error says nothing of the kernel: it
// should be compiled here.
func (c Cluster) Build(ctx context.Context, req engine.Request, inputs []string, started func(where string)) (*engine.Result, error) {
	checker := c.Engine.NewChecker()
	found := checker.Find(ctx, req)
	if found.Status != engine.Missing {
		return found, nil
	}
	j := &job{Cluster: c, req: req, started: started}
	d, err := j.run(ctx, newOrder(checker, req, inputs))
	if err != nil {
		return nil, err
	}
	result, err := j.accept(ctx, d)
	if err != nil {
		return nil, fmt.Errorf("%s %w", j.where, err)
	}
	result.Miss, result.Outcome, result.Where = found.Miss, model.Hit, j.where
	switch {
	case d.Compiled:
		result.Outcome = model.Compiled
		c.Engine.Offer(req, result)
	case j.fetched:
		result.Where = req.Shared.Name()
	case found.Cause == engine.InputEdited:
		result.Outcome = model.Cutoff
	}
	return result, nil
}

func newOrder(checker *engine.Checker, req engine.Request, inputs []string) *order {
	o := &order{
		Family: req.Job.Family.Info().Name, Command: req.Job.Command, Places: req.Paths, Deps: req.Deps,
		Recipe: req.Recipe(), Force: req.Force, Timeout: req.Timeout, Inputs: map[string]digest.Sum{},
	}
	o.Command.Env = withoutCredentials(o.Command.Env)
	inputs = slices.Concat(inputs, req.Job.OptionFiles, []string{req.Job.Source, req.Job.Program})
	for _, glob := range req.Deps {
		inputs = append(inputs, record.Expand(glob)...)
	}
	for _, path := range inputs {
		if sum, err := checker.Sum(path); err == nil {
			o.Inputs[path] = sum
		}
	}
	return o
}

// withoutCredentials is for what leaves this process: Slurm can be set to keep a job's environment.
func withoutCredentials(env []string) []string {
	return lists.Without(env, func(entry string) bool { return strings.HasPrefix(entry, variablePrefix) })
}

// accept takes a delivery if its record holds on this machine's disk.
func (j *job) accept(ctx context.Context, d *delivery) (*engine.Result, error) {
	if d.Refusal != "" {
		return nil, errors.New(d.Refusal)
	}
	if err := d.Manifest.unpack(j.Store); err != nil {
		return nil, err
	}
	// A result's key holds all that made it, so storing it is right whatever becomes of the record.
	if d.Compiled || j.lent != d.Key {
		if err := d.Result.unpack(j.Store); err != nil {
			return nil, err
		}
		if err := j.Store.Put(cache.Result, d.Key, d.Result.Entry); err != nil {
			return nil, err
		}
	}
	req := j.req
	req.Shared = d
	result := j.Engine.NewChecker().CheckShared(ctx, req)
	switch {
	case result.Status != engine.Missing:
		return result, nil
	case len(result.Changes) > 0:
		return nil, fmt.Errorf("does not see %s as this machine does", record.Show(req.Paths.Root, result.Changes[0].Path))
	}
	return nil, fmt.Errorf("gave a result that cannot be used: %s", result.Reason)
}

// Name implements engine.Shared.
func (*delivery) Name() string { return "node" }

// Fetch implements engine.Shared, for the one list of records that the engine asks for.
func (d *delivery) Fetch(_ context.Context, kind cache.Kind, _ cache.Key) (cache.Entry, bool) {
	if kind != cache.Manifest {
		return cache.Entry{}, false
	}
	return d.Manifest.Entry, true
}

// Offer implements engine.Shared.
func (*delivery) Offer(cache.Kind, cache.Key, cache.Entry) {}
