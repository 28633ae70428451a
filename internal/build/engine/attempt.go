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
	previous *attempt // the one before, if its inputs seemed to move while it preprocessed

	// These last from open to close.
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
	otherLayout      bool   // see candidate
	changedPath      string // one of the inputs that changed during the attempt
}

func (a *attempt) open() (err error) {
	if a.scratch, err = a.workFolder(); err != nil {
		return err
	}
	a.group = proc.NewGroup(a.Priority)
	a.pchQueue.busy(1)
	a.output, a.accesses = a.scratch.output(a.Job.Output), a.newAccessLog(a.Job, a.Paths, a.scratch)
	a.env = toolchain.BuildEnv{
		Scratch: a.scratch.Dir, Output: a.output, Group: a.group, Parallel: max(a.Parallel, 1), Live: cmp.Or(a.Live, io.Discard),
		Roots: a.Paths.Folders(), Memo: memo{a}, DeviceCode: a.DeviceCode, PCHs: a.pchCache(),
		Overlay: a.accesses.overlay, Observed: a.accesses.note,
	}
	if a.env.DeviceCode == nil {
		a.env.DeviceCode = func([]string) {}
	}
	a.session = a.Job.Family.Open(a.Job, a.env)
	return nil
}

func (a *attempt) close() {
	a.group.Close()
	a.scratch.Remove()
	a.pchQueue.busy(-1)
}

// run gives errInputsChanged if the result may not be that of the inputs as they are now.
func (a *attempt) run(ctx context.Context) (*Result, error) {
	if err := a.open(); err != nil {
		return nil, err
	}
	defer a.close()
	if a.Job.Uncacheable != "" {
		return a.compileUnrecorded(ctx, a.Job.Uncacheable)
	}
	var err error
	switch a.pre, err = a.preprocess(ctx); {
	case errors.Is(err, toolchain.ErrUnknownPlan):
		return a.compileUnrecorded(ctx, err.Error())
	case errors.Is(err, errTimedOut):
		return a.timedOut(), nil
	case err != nil:
		return nil, err
	}
	// The record is made while the compiler runs, and stops it if the preprocessed source proves unsound.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	checker := a.NewChecker()
	a.validation = a.validateInputs(checker, func() { stop(errInputsChanged) })
	result, err := a.obtain(ctx, checker)
	switch {
	case !a.validation.isValid():
		a.changedPath = a.validation.modification.Path
		return nil, errInputsChanged
	case err != nil || result.Status == Missing:
		return result, err
	}
	whole := a.validation.Record
	whole.Add(a.validation.planners.Record)
	whole.Add(a.tools)
	result.Record, result.Depfile, result.Incomplete = &whole, a.pre.Depfile, a.pre.Failed
	result.Host = a.validation.host
	result.SideEffect = cmp.Or(result.SideEffect, a.accesses.sideEffect())
	result.Unproven = cmp.Or(a.whyIncomplete(), a.validation.Volatile, a.validation.planners.Volatile)
	if result.Key == (cache.Key{}) {
		return result, nil
	}
	if err := a.addToManifest(result); err != nil {
		return nil, err
	}
	if result.Outcome == model.Compiled && a.whyIncomplete() == "" {
		a.Offer(a.Request, result)
	}
	return result, nil
}

// whyIncomplete says why the record may not cover all that the compiler reads.
func (a *attempt) whyIncomplete() string { return cmp.Or(a.accesses.unobserved(), a.unreadable) }

// obtain finds the preprocessed source's result, or compiles it under the key's lock.
func (a *attempt) obtain(ctx context.Context, checker *Checker) (*Result, error) {
	if a.pre.Failed || a.whyIncomplete() != "" { // No record could prove the result.
		switch {
		case a.NoCompile:
			return &Result{Miss: a.miss}, nil
		case a.OnlyProvable:
			return &Result{Miss: Miss{Cause: Unprovable, Reason: cmp.Or(a.whyIncomplete(), "preprocessing failed")}}, nil
		}
		return a.compile(ctx, cache.Key{})
	}
	key := a.tokensKey(a.pre, a.libraries, checker.StatCache)
	find := func() *Result {
		if a.Force {
			return nil
		}
		return a.findByTokens(ctx, key)
	}
	if result := find(); result != nil {
		slog.Debug("an earlier compile had the same tokens and tools", "source", a.Job.Source, "result", result.Key)
		return a.acceptFound(result, false)
	}
	if a.NoCompile {
		return &Result{Miss: a.miss}, nil
	}
	lock, err := a.store.Lock(ctx, key, func() { go a.requestBoost(ctx, key) })
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	if result := find(); result != nil {
		return a.acceptFound(result, true)
	}
	defer a.watchBoost(lock)()
	return a.compile(ctx, key)
}

// acceptFound finishes a result that an earlier compile made of the same tokens. joined says that this
// attempt waited for that compile.
func (a *attempt) acceptFound(result *Result, joined bool) (*Result, error) {
	result.Miss, result.Outcome = a.miss, model.Hit
	switch {
	case a.compiled[result.Key]:
		result.Outcome = model.Compiled
	case a.miss.Cause == InputEdited && !joined && result.Where == "":
		result.Outcome = model.Cutoff
	}
	return result, a.checkUnchanged()
}

// onceKey is for a result that is stored only so that it has a path. Nothing can find it again.
func onceKey() cache.Key { return cache.Key(digest.OfFields(rand.Text())) }

// compileUnrecorded compiles a job whose inputs kdev cannot see.
func (a *attempt) compileUnrecorded(ctx context.Context, why string) (*Result, error) {
	a.miss = Miss{Cause: Unprovable, Reason: why}
	if a.NoCompile || a.OnlyProvable {
		return &Result{Miss: a.miss}, nil
	}
	result, err := a.compile(ctx, cache.Key{})
	if err == nil {
		result.Unproven = why
	}
	return result, err
}

// compile runs the compiler. tokensKey is zero if the result cannot be reused.
func (a *attempt) compile(ctx context.Context, tokensKey cache.Key) (*Result, error) {
	slog.Debug("compiling", "source", a.Job.Source, "reason", a.miss.Reason, "reusable", tokensKey != cache.Key{})
	start := time.Now()
	outcome, err := a.runCompiler(ctx)
	switch {
	case errors.Is(err, errTimedOut):
		return a.timedOut(), nil
	case err != nil:
		return nil, err
	case outcome.InputsChanged:
		return nil, errInputsChanged
	}
	result := &Result{
		Status: Failed, Outcome: model.Compiled, Miss: a.miss, Exit: outcome.Exit, Stdout: outcome.Stdout, Stderr: outcome.Stderr,
		Duration: time.Since(start), Background: a.Priority == proc.Background,
	}
	artifact, _ := os.ReadFile(a.output) // None is as bad as an empty one.
	result.SideEffect = a.accesses.sideEffect()
	if namesOutput(artifact, result.Stdout, result.Stderr) {
		result.SideEffect = "its output or log holds the output's own path"
	}
	if len(artifact) > 0 && result.Exit.OK() {
		result.Status = Good
	} else if result.Exit.OK() {
		result.Exit.Code, result.Stderr = 1, append(result.Stderr, "kdev: error: the command wrote no output; in cmd, name it {out}\n"...)
		result.SideEffect = "it wrote no output"
	}
	if a.pre != nil && (a.checkUnchanged() != nil || a.describeTools() != nil) {
		return nil, errInputsChanged
	}
	if result.Status == Failed && !a.isRepeatable(result) {
		return result, a.diskTrouble(result)
	}
	var listing stored
	result.Key = onceKey()
	if tokensKey != (cache.Key{}) && a.whyIncomplete() == "" {
		c, err := a.storeRecord(a.tools)
		if err != nil {
			return nil, err
		}
		result.Key = a.resultKey(tokensKey, a.pre.Layout, a.tools)
		c.Result, c.Layout = result.Key, a.pre.Layout
		listing = stored{TokensKey: tokensKey, Listed: &c}
	}
	a.compiled[result.Key] = true
	return result, a.storeResult(a.Request, result, a.output, a.pre, listing)
}

// addToManifest adds the attempt's record to the command's manifest.
func (a *attempt) addToManifest(result *Result) error {
	c, err := a.storeRecord(*result.Record)
	if err != nil {
		return err
	}
	c.Result, c.Unproven, c.SideEffect, c.Host = result.Key, result.Unproven, result.SideEffect, result.Host
	c.OtherLayout, c.Home = a.otherLayout, home(a.validation.boundTo)
	if a.holdsCheckoutPath(a.tools.Inside) {
		c.Home = home(a.Paths.Folders())
	}
	if c.Depfile, err = a.storeText(a.Request, a.pre.Depfile); err != nil {
		return err
	}
	return a.putFirst(a.manifestKey(), c)
}
