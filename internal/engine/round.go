package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/kdev-tools/kdev/internal/cache"
	"github.com/kdev-tools/kdev/internal/digest"
	"github.com/kdev-tools/kdev/internal/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var errMoved = errors.New("the inputs moved")

// round is one try: preprocess, find or compile the result, and prove that the inputs held still.
type round struct {
	*build
	first    bool
	previous *round

	scratch *workFolder
	group   *proc.Group
	session toolchain.Session
	output  string

	view  *toolchain.View
	proof *proof
	moved string // a path that spoiled the round
}

func (r *round) open() (err error) {
	if r.scratch, err = r.workFolder(); err != nil {
		return err
	}
	r.group = proc.NewGroup(r.Priority)
	r.orders.busy(1)
	r.output = filepath.Join(r.scratch.Dir, "out"+filepath.Ext(r.Job.Output))
	ws := toolchain.Workspace{
		Scratch: r.scratch.Dir, Output: r.output, Group: r.group, Parallel: max(r.Parallel, 1), Live: cmp.Or(r.Live, io.Discard),
		Roots: r.Places.Folders(), Memo: memo{r.Engine, r.Job.Command, time.Now(), r.Force}, DeviceCode: r.DeviceCode, Shelf: r.shelf(),
		HashTools: r.hashTools,
	}
	if ws.DeviceCode == nil {
		ws.DeviceCode = func([]string) {}
	}
	r.session = r.Job.Family.Open(r.Job, ws)
	return nil
}

func (r *round) close() {
	r.group.Close()
	r.scratch.Remove()
	r.orders.busy(-1)
}

func (r *round) run(ctx context.Context) (*Result, error) {
	if err := r.open(); err != nil {
		return nil, err
	}
	defer r.close()
	if r.Job.Uncacheable != "" {
		return r.runBlind(ctx, r.Job.Uncacheable)
	}
	var err error
	switch r.view, err = r.preprocess(ctx); {
	case errors.Is(err, toolchain.ErrUnknownPlan):
		return r.runBlind(ctx, err.Error())
	case errors.Is(err, errTimedOut):
		return r.timedOut(), nil
	case err != nil:
		return nil, err
	}
	// The record is made while the compiler runs, and stops it if the view proves unsound.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	look := r.Look()
	r.proof = r.prove(look, func() { stop(errMoved) })
	result, err := r.obtain(ctx, look)
	switch {
	case !r.proof.holds():
		r.moved = r.proof.stir.Path
		return nil, errMoved
	case err != nil || result.Status == Missing:
		return result, err
	}
	result.Record, result.Depfile, result.Incomplete = &r.proof.Record, r.view.Depfile, r.view.Failed
	if result.Unproven = cmp.Or(r.unseen(), r.proof.Volatile); result.Key == (cache.Key{}) {
		return result, nil
	}
	if err := r.list(result); err != nil {
		return nil, err
	}
	if result.Outcome == Compiled && r.unseen() == "" {
		r.Offer(r.Request, result)
	}
	return result, nil
}

// unseen says why not even the view covers all that the compiler reads.
func (r *round) unseen() string {
	if r.view.Incbin && len(r.Deps) == 0 {
		return "it uses .incbin, whose files no compiler reports; list them under deps"
	}
	return ""
}

// obtain finds the view's result, or compiles it under the key's lock.
func (r *round) obtain(ctx context.Context, look *Look) (*Result, error) {
	key := r.resultKey(r.view, look.Sight)
	reusable := !r.view.Failed && r.unseen() == ""
	if !reusable && r.OnlyProvable {
		return &Result{Miss: Miss{Cause: Unprovable, Reason: cmp.Or(r.unseen(), "preprocessing failed")}}, nil
	} else if !reusable {
		key = onceKey()
	}
	find := func() *Result {
		if !reusable || r.Force {
			return nil
		}
		result, _ := r.Look().load(ctx, r.Request, key, r.view)
		return result
	}
	if result := find(); result != nil {
		return r.found(result, false)
	}
	if r.NoCompile {
		return &Result{Miss: r.miss}, nil
	}
	lock, err := r.store.Lock(ctx, key, func() { go r.pester(ctx, key) })
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	if result := find(); result != nil {
		return r.found(result, true)
	}
	defer r.heed(lock)()
	return r.compile(ctx, key)
}

// found finishes a result that an earlier compile made of the same tokens.
func (r *round) found(result *Result, joined bool) (*Result, error) {
	switch result.Miss, result.Outcome = r.miss, Hit; {
	case r.compiled[result.Key]:
		result.Outcome = Compiled
	case r.miss.Cause == InputEdited && !joined && result.Where == "":
		result.Outcome = Cutoff
	}
	return result, r.confirm()
}

// onceKey is for a result that is stored only so that it has a path. Nothing can find it again.
func onceKey() cache.Key { return cache.Key(digest.OfFields(rand.Text())) }

// runBlind compiles a job whose inputs kdev cannot see.
func (r *round) runBlind(ctx context.Context, why string) (*Result, error) {
	r.miss = Miss{Cause: Unprovable, Reason: why}
	if r.NoCompile || r.OnlyProvable {
		return &Result{Miss: r.miss}, nil
	}
	result, err := r.compile(ctx, onceKey())
	if err == nil {
		result.Unproven = why
	}
	return result, err
}

func (r *round) compile(ctx context.Context, key cache.Key) (*Result, error) {
	start := time.Now()
	outcome, err := r.runCompiler(ctx)
	switch {
	case errors.Is(err, errTimedOut):
		return r.timedOut(), nil
	case err != nil:
		return nil, err
	case outcome.Unsteady:
		return nil, errMoved
	}
	result := &Result{
		Status: Failed, Outcome: Compiled, Miss: r.miss, Exit: outcome.Exit, Stdout: outcome.Stdout, Stderr: outcome.Stderr,
		Duration: time.Since(start), Background: r.Priority == proc.Background,
	}
	if _, err := os.Stat(r.output); err == nil && result.Exit.OK() {
		result.Status = Good
	} else if result.Exit.OK() {
		result.Exit.Code, result.Stderr = 1, append(result.Stderr, "kdev: error: the command wrote no output; in cmd, name it {out}\n"...)
	}
	if r.view != nil && r.confirm() != nil {
		return nil, errMoved
	}
	if result.Status == Failed && !r.lasting(result) {
		return result, r.diskTrouble(result)
	}
	result.Key, r.compiled[key] = key, true
	if err := r.keep(r.Request, result, r.output, r.view); err != nil {
		return nil, err
	}
	return result, nil
}

// list adds the round's record to the command's manifest.
func (r *round) list(result *Result) error {
	c := candidate{Result: result.Key, Unproven: result.Unproven}
	if r.proof.bound {
		c.Home = r.home()
	}
	var errs [3]error
	c.Inside, errs[0] = r.keepFacts(r.proof.Inside)
	c.Outside, errs[1] = r.keepFacts(r.proof.Outside)
	c.Depfile, errs[2] = r.keepText(r.Request, r.view.Depfile)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	return r.promote(r.manifestKey(), c)
}
