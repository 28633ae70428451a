package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var errMoved = errors.New("the inputs moved")

// round is one try: preprocess, find or compile the result, and prove that the inputs held still.
type round struct {
	*build
	first    bool
	previous *round

	scratch  *workFolder
	group    *proc.Group
	session  toolchain.Session
	output   string
	observer *observer

	view      *toolchain.View
	libraries []string // what a compiler that runs unobserved says that it consists of
	proof     *proof
	// tools holds the facts about what the steps after preprocessing used, in this compile or the one that was found.
	tools       record.Record
	toolStir    record.Stir
	unreadable  string // why those facts are incomplete
	otherLayout bool
	moved       string // a path that spoiled the round
}

func (r *round) open() (err error) {
	if r.scratch, err = r.workFolder(); err != nil {
		return err
	}
	r.group = proc.NewGroup(r.Priority)
	r.orders.busy(1)
	r.output, r.observer = r.scratch.output(r.Job.Output), r.newObserver(r.Job, r.Places, r.scratch)
	ws := toolchain.Workspace{
		Scratch: r.scratch.Dir, Output: r.output, Group: r.group, Parallel: max(r.Parallel, 1), Live: cmp.Or(r.Live, io.Discard),
		Roots: r.Places.Folders(), Memo: memo{r}, DeviceCode: r.DeviceCode, Shelf: r.shelf(),
		Overlay: r.observer.overlay, Observed: r.observer.note,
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
	whole := r.proof.Record
	whole.Add(r.proof.planners.Record)
	whole.Add(r.tools)
	result.Record, result.Depfile, result.Incomplete = &whole, r.view.Depfile, r.view.Failed
	result.SideEffect = cmp.Or(result.SideEffect, r.observer.sideEffect())
	if result.Unproven = cmp.Or(r.unseen(), r.proof.Volatile, r.proof.planners.Volatile); result.Key == (cache.Key{}) {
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

// unseen says why the record may not cover all that the compiler reads.
func (r *round) unseen() string { return cmp.Or(r.observer.unobserved(), r.unreadable) }

// obtain finds the view's result, or compiles it under the key's lock.
func (r *round) obtain(ctx context.Context, look *Look) (*Result, error) {
	key := r.viewKey(r.view, r.libraries, look.Sight)
	reusable := !r.view.Failed && r.unseen() == ""
	if !reusable && r.NoCompile {
		return &Result{Miss: r.miss}, nil
	} else if !reusable && r.OnlyProvable {
		return &Result{Miss: Miss{Cause: Unprovable, Reason: cmp.Or(r.unseen(), "preprocessing failed")}}, nil
	} else if !reusable {
		return r.compile(ctx, cache.Key{})
	}
	find := func() *Result {
		if r.Force {
			return nil
		}
		return r.findByView(ctx, key)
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
	result, err := r.compile(ctx, cache.Key{})
	if err == nil {
		result.Unproven = why
	}
	return result, err
}

// compile runs the compiler. viewKey is zero if the result cannot be reused.
func (r *round) compile(ctx context.Context, viewKey cache.Key) (*Result, error) {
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
	artifact, _ := os.ReadFile(r.output) // None is as bad as an empty one.
	if result.SideEffect = r.observer.sideEffect(); namesOutput(artifact, result.Stdout, result.Stderr) {
		result.SideEffect = "its output or log holds the output's own path"
	}
	if len(artifact) > 0 && result.Exit.OK() {
		result.Status = Good
	} else if result.Exit.OK() {
		result.Exit.Code, result.Stderr = 1, append(result.Stderr, "kdev: error: the command wrote no output; in cmd, name it {out}\n"...)
		result.SideEffect = "it wrote no output"
	}
	if r.view != nil && (r.confirm() != nil || r.describeTools() != nil) {
		return nil, errMoved
	}
	if result.Status == Failed && !r.lasting(result) {
		return result, r.diskTrouble(result)
	}
	var listing stored
	if result.Key = onceKey(); viewKey != (cache.Key{}) && r.unseen() == "" {
		c, err := r.keepRecord(r.tools)
		if err != nil {
			return nil, err
		}
		result.Key = r.resultKey(viewKey, r.view.Layout, r.tools)
		c.Result, c.Layout = result.Key, r.view.Layout
		listing = stored{View: viewKey, Listed: &c}
	}
	r.compiled[result.Key] = true
	return result, r.keep(r.Request, result, r.output, r.view, listing)
}

// list adds the round's record to the command's manifest.
func (r *round) list(result *Result) error {
	c, err := r.keepRecord(*result.Record)
	if err != nil {
		return err
	}
	c.Result, c.Unproven, c.SideEffect, c.OtherLayout, c.Home = result.Key, result.Unproven, result.SideEffect, r.otherLayout, home(r.proof.boundTo)
	if r.spellsItsHome(r.tools.Inside) {
		c.Home = home(r.Places.Folders())
	}
	if c.Depfile, err = r.keepText(r.Request, r.view.Depfile); err != nil {
		return err
	}
	return r.promote(r.manifestKey(), c)
}
