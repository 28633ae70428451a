package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

var errInputsChanged = errors.New("the inputs moved")

// attempt is one try: preprocess, find or compile the result, and prove that the inputs held still.
type attempt struct {
	*build
	first    bool
	previous *attempt

	scratch  *workFolder
	group    *proc.Group
	env      toolchain.BuildEnv
	session  toolchain.Session
	output   string
	accesses *accessLog

	pre        *toolchain.Preprocessed
	libraries  []string // what a compiler that runs unobserved says that it consists of
	validation *inputValidation
	// tools holds the facts about what the steps after preprocessing used, in this compile or the one that was found.
	tools            record.Record
	toolModification record.Modification
	unreadable       string // why those facts are incomplete
	otherLayout      bool
	changedPath      string // one of the inputs that changed during the attempt
}

func (r *attempt) open() (err error) {
	if r.scratch, err = r.workFolder(); err != nil {
		return err
	}
	r.group = proc.NewGroup(r.Priority)
	r.pchQueue.busy(1)
	r.output, r.accesses = r.scratch.output(r.Job.Output), r.newAccessLog(r.Job, r.Paths, r.scratch)
	r.env = toolchain.BuildEnv{
		Scratch: r.scratch.Dir, Output: r.output, Group: r.group, Parallel: max(r.Parallel, 1), Live: cmp.Or(r.Live, io.Discard),
		Roots: r.Paths.Folders(), Memo: memo{r}, DeviceCode: r.DeviceCode, PCHs: r.pchCache(),
		Overlay: r.accesses.overlay, Observed: r.accesses.note,
	}
	if r.env.DeviceCode == nil {
		r.env.DeviceCode = func([]string) {}
	}
	r.session = r.Job.Family.Open(r.Job, r.env)
	return nil
}

func (r *attempt) close() {
	r.group.Close()
	r.scratch.Remove()
	r.pchQueue.busy(-1)
}

func (r *attempt) run(ctx context.Context) (*Result, error) {
	if err := r.open(); err != nil {
		return nil, err
	}
	defer r.close()
	if r.Job.Uncacheable != "" {
		return r.compileUnrecorded(ctx, r.Job.Uncacheable)
	}
	var err error
	switch r.pre, err = r.preprocess(ctx); {
	case errors.Is(err, toolchain.ErrUnknownPlan):
		return r.compileUnrecorded(ctx, err.Error())
	case errors.Is(err, errTimedOut):
		return r.timedOut(), nil
	case err != nil:
		return nil, err
	}
	// The record is made while the compiler runs, and stops it if the preprocessed source proves unsound.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	checker := r.NewChecker()
	r.validation = r.validateInputs(checker, func() { stop(errInputsChanged) })
	result, err := r.obtain(ctx, checker)
	switch {
	case !r.validation.isValid():
		r.changedPath = r.validation.modification.Path
		return nil, errInputsChanged
	case err != nil || result.Status == Missing:
		return result, err
	}
	whole := r.validation.Record
	whole.Add(r.validation.planners.Record)
	whole.Add(r.tools)
	result.Record, result.Depfile, result.Incomplete = &whole, r.pre.Depfile, r.pre.Failed
	result.Host = r.validation.host
	result.SideEffect = cmp.Or(result.SideEffect, r.accesses.sideEffect())
	result.Unproven = cmp.Or(r.whyIncomplete(), r.validation.Volatile, r.validation.planners.Volatile)
	if result.Key == (cache.Key{}) {
		return result, nil
	}
	if err := r.addToManifest(result); err != nil {
		return nil, err
	}
	if result.Outcome == model.Compiled && r.whyIncomplete() == "" {
		r.Offer(r.Request, result)
	}
	return result, nil
}

// whyIncomplete says why the record may not cover all that the compiler reads.
func (r *attempt) whyIncomplete() string { return cmp.Or(r.accesses.unobserved(), r.unreadable) }

// obtain finds the preprocessed source's result, or compiles it under the key's lock.
func (r *attempt) obtain(ctx context.Context, checker *Checker) (*Result, error) {
	key := r.tokensKey(r.pre, r.libraries, checker.StatCache)
	reusable := !r.pre.Failed && r.whyIncomplete() == ""
	if !reusable && r.NoCompile {
		return &Result{Miss: r.miss}, nil
	} else if !reusable && r.OnlyProvable {
		return &Result{Miss: Miss{Cause: Unprovable, Reason: cmp.Or(r.whyIncomplete(), "preprocessing failed")}}, nil
	} else if !reusable {
		return r.compile(ctx, cache.Key{})
	}
	find := func() *Result {
		if r.Force {
			return nil
		}
		return r.findByTokens(ctx, key)
	}
	if result := find(); result != nil {
		slog.Debug("an earlier compile had the same tokens and tools", "source", r.Job.Source, "result", result.Key)
		return r.acceptFound(result, false)
	}
	if r.NoCompile {
		return &Result{Miss: r.miss}, nil
	}
	lock, err := r.store.Lock(ctx, key, func() { go r.requestBoost(ctx, key) })
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	if result := find(); result != nil {
		return r.acceptFound(result, true)
	}
	defer r.watchBoost(lock)()
	return r.compile(ctx, key)
}

// acceptFound finishes a result that an earlier compile made of the same tokens.
func (r *attempt) acceptFound(result *Result, joined bool) (*Result, error) {
	switch result.Miss, result.Outcome = r.miss, model.Hit; {
	case r.compiled[result.Key]:
		result.Outcome = model.Compiled
	case r.miss.Cause == InputEdited && !joined && result.Where == "":
		result.Outcome = model.Cutoff
	}
	return result, r.checkUnchanged()
}

// onceKey is for a result that is stored only so that it has a path. Nothing can find it again.
func onceKey() cache.Key { return cache.Key(digest.OfFields(rand.Text())) }

// compileUnrecorded compiles a job whose inputs kdev cannot see.
func (r *attempt) compileUnrecorded(ctx context.Context, why string) (*Result, error) {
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
func (r *attempt) compile(ctx context.Context, tokensKey cache.Key) (*Result, error) {
	slog.Debug("compiling", "source", r.Job.Source, "reason", r.miss.Reason, "reusable", tokensKey != cache.Key{})
	start := time.Now()
	outcome, err := r.runCompiler(ctx)
	switch {
	case errors.Is(err, errTimedOut):
		return r.timedOut(), nil
	case err != nil:
		return nil, err
	case outcome.InputsChanged:
		return nil, errInputsChanged
	}
	result := &Result{
		Status: Failed, Outcome: model.Compiled, Miss: r.miss, Exit: outcome.Exit, Stdout: outcome.Stdout, Stderr: outcome.Stderr,
		Duration: time.Since(start), Background: r.Priority == proc.Background,
	}
	artifact, _ := os.ReadFile(r.output) // None is as bad as an empty one.
	result.SideEffect = r.accesses.sideEffect()
	if namesOutput(artifact, result.Stdout, result.Stderr) {
		result.SideEffect = "its output or log holds the output's own path"
	}
	if len(artifact) > 0 && result.Exit.OK() {
		result.Status = Good
	} else if result.Exit.OK() {
		result.Exit.Code, result.Stderr = 1, append(result.Stderr, "kdev: error: the command wrote no output; in cmd, name it {out}\n"...)
		result.SideEffect = "it wrote no output"
	}
	if r.pre != nil && (r.checkUnchanged() != nil || r.describeTools() != nil) {
		return nil, errInputsChanged
	}
	if result.Status == Failed && !r.isRepeatable(result) {
		return result, r.diskTrouble(result)
	}
	var listing stored
	result.Key = onceKey()
	if tokensKey != (cache.Key{}) && r.whyIncomplete() == "" {
		c, err := r.storeRecord(r.tools)
		if err != nil {
			return nil, err
		}
		result.Key = r.resultKey(tokensKey, r.pre.Layout, r.tools)
		c.Result, c.Layout = result.Key, r.pre.Layout
		listing = stored{TokensKey: tokensKey, Listed: &c}
	}
	r.compiled[result.Key] = true
	return result, r.storeResult(r.Request, result, r.output, r.pre, listing)
}

// addToManifest adds the attempt's record to the command's manifest.
func (r *attempt) addToManifest(result *Result) error {
	c, err := r.storeRecord(*result.Record)
	if err != nil {
		return err
	}
	c.Result, c.Unproven, c.SideEffect, c.Host = result.Key, result.Unproven, result.SideEffect, result.Host
	c.OtherLayout, c.Home = r.otherLayout, home(r.validation.boundTo)
	if r.holdsCheckoutPath(r.tools.Inside) {
		c.Home = home(r.Paths.Folders())
	}
	if c.Depfile, err = r.storeText(r.Request, r.pre.Depfile); err != nil {
		return err
	}
	return r.putFirst(r.manifestKey(), c)
}
