// Package launcher stands between a build and its compiler. It gives the build what the compiler
// would, from the cache where it can, and records the command for a server to replay.
//
// Whatever is in doubt or goes wrong, the answer is the same: the command runs unchanged.
package launcher

import (
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// parallel lets a compile's host and device passes overlap. More would overrun the build's own -j.
const parallel = 2

// Ending says how a call ends: by running Unchanged in the launcher's place, or else with Status.
type Ending struct {
	Status    int
	Unchanged *toolchain.Command // Args[0] is the path of the program
	Argv      []string           // what to give that program
}

// Launch does the work of a compiler's command. Its only error is that there is no such compiler.
// It handles no signal: one that ends the process ends the compiler's steps too.
func Launch(cmd toolchain.Command, stdout, stderr io.Writer) (Ending, error) {
	if isBehindOtherCache(cmd.Args) {
		return launchPastOtherCache(cmd, stdout, stderr)
	}
	nested := cmd.Getenv(launchedVariable) != ""
	typed := cmd.Args
	cmd, err := resolve(cmd)
	if err != nil {
		return Ending{}, err
	}
	unchanged := Ending{Unchanged: &cmd, Argv: cmd.Args}
	if cmd.Programs.Find(cmd, typed[0]) == cmd.Args[0] { // Some compilers print their name, and some look for themselves by it.
		unchanged.Argv = typed
	}
	if nested {
		return unchanged, nil
	}
	store, errStore := workspace.OpenStore(cmd.Env)
	job, err := families.Parse(cmd)
	if errStore != nil {
		Call{Source: filepath.Base(cmd.Args[0]), Reason: errStore.Error()}.report(cmd)
		if err != nil {
			return unchanged, nil
		}
		return runChecked(job, unchanged, stdout, stderr), nil
	}
	switch {
	case errors.Is(err, families.ErrUnknownCompiler), errors.Is(err, toolchain.ErrNotKernel):
		countUnchanged(store, err.Error())
		return unchanged, nil
	case err != nil:
		countUnchanged(store, "kdev cannot read the command")
		return unchanged, nil
	case filesys.Within(job.Output, store.Dir()): // kdev itself is compiling, and found a link to itself.
		return unchanged, nil
	}
	l := &launch{store: store, job: job, site: locate(store, job)}
	return l.serve(unchanged, stdout, stderr), nil
}

// serve answers a command that compiles a kernel, or ends as unchanged says.
func (l *launch) serve(unchanged Ending, stdout, stderr io.Writer) Ending {
	if l.job.Separable && l.Temp == "" {
		status, reason := l.compileThenLink(stdout, stderr)
		if reason != "" {
			l.accountUnchanged(reason)
			return unchanged
		}
		return Ending{Status: status}
	}
	result, reason := l.obtain()
	if result == nil {
		l.accountUnchanged(reason)
		return runChecked(l.job, unchanged, stdout, stderr)
	}
	l.finish(result, stdout, stderr)
	return Ending{Status: result.Exit.Code}
}

// launch is one call that compiles a kernel.
type launch struct {
	store *cache.Store
	job   *toolchain.Job
	site
	// seen is what the compiler used, if it got as far as a record.
	seen *record.Record
	// notice is what went wrong with the shared cache. It is never printed: some builds fail on any message.
	notice string
}

func (l *launch) request(job *toolchain.Job) engine.Request {
	return engine.Request{Job: job, Paths: l.PathMap, Parallel: parallel, OnlyProvable: true, ForBuild: true}
}

// obtain puts a result's files in place, or says why the command must run unchanged.
func (l *launch) obtain() (*engine.Result, string) {
	if reason := whyUncached(l.job); reason != "" {
		return nil, reason
	}
	result, reason := l.result()
	if result == nil {
		return nil, reason
	}
	if err := deliver(l.store, l.job, result); err != nil {
		debuglog.Ignore(err, "deliver a result")
		return nil, "its output could not be put in place"
	}
	return result, ""
}

// result builds the job, or says why what the engine gives cannot stand in for the compiler.
func (l *launch) result() (*engine.Result, string) {
	result, err := l.build()
	if err == nil {
		l.seen = result.Record
	}
	switch {
	case err != nil:
		debuglog.Ignore(err, "build through the cache")
		return nil, trouble(err)
	case result.Status == engine.Missing:
		return nil, result.Reason
	case result.SideEffect != "":
		return nil, result.SideEffect
	case result.Exit.Killed(): // Only the compiler's driver knows how it reports that.
		return nil, "a step of the compiler was killed"
	}
	return result, ""
}

// trouble words an error without its paths, so that the same trouble adds to one counter.
func trouble(err error) string {
	if _, changing := errors.AsType[*engine.InputsChangedError](err); changing {
		return "its inputs kept changing"
	}
	if _, unwritable := errors.AsType[*cache.WriteError](err); unwritable {
		return "the cache cannot be written"
	}
	return "kdev could not run the compiler's steps"
}

// whyUncached is why the cache cannot stand in for a job, or "".
func whyUncached(job *toolchain.Job) string {
	switch {
	case job.Bypass != "":
		return job.Bypass
	case job.Uncacheable != "":
		return job.Uncacheable
	case !isPlainFile(job.Source):
		return "its source is not a plain file"
	case !replaceable(job.Output) || job.Output == job.Source:
		return "its output is not a plain file"
	case job.Depfile != "" && !replaceable(job.Depfile):
		return "its depfile is not a plain file"
	}
	return ""
}

// accountUnchanged accounts for a command that is about to run unchanged.
func (l *launch) accountUnchanged(reason string) {
	slog.Debug("running the command unchanged", "source", l.job.Source, "reason", reason)
	countUnchanged(l.store, reason)
	Call{Source: l.sourceName(), Reason: reason}.report(l.job.Command)
	l.recordUnchanged()
}

// finish prints the log of a result whose files the build has been given, and accounts for it.
func (l *launch) finish(result *engine.Result, stdout, stderr io.Writer) {
	_, _ = stdout.Write(result.Stdout) // A compiler does not fail for want of a reader either.
	_, _ = stderr.Write(result.Stderr)
	call := Call{Source: l.sourceName(), Outcome: result.Outcome, Background: result.Background}
	command, replayable := l.command(result)
	if result.Outcome == model.Compiled {
		call.Reason = l.explain(command, result)
		if l.notice != "" {
			call.Reason += "; " + l.notice
		}
		logMiss(l.stateDir, Miss{Source: call.Source, Cause: result.Cause, Reason: call.Reason})
	}
	if replayable {
		l.record(command, result.Outcome)
		if l.Temp != "" {
			call.Rendering = command.ID()
		}
		if l.Temp != "" && result.Cause == engine.NewCommand {
			l.forgetBrokenRenderings()
		}
	}
	countResult(l.store, result)
	call.report(l.job.Command)
	if result.Outcome == model.Compiled {
		l.collectGarbage()
	}
}

// collectGarbage leaves the cache as it is when its cap cannot be read: other commands report that.
func (l *launch) collectGarbage() {
	l.store.Sweep() // what interrupted builds left
	cfg, err := workspace.LoadConfig(l.Root)
	if err != nil {
		return
	}
	if limit, err := workspace.CacheLimit(l.job.Command.Env, cfg); err == nil {
		l.store.MaybeGC(limit)
	}
}

// isPlainFile is false for /dev/stdin and its like, which lead elsewhere in each process.
func isPlainFile(path string) bool {
	return filesys.IsFile(path) && !strings.HasPrefix(path, "/proc/") &&
		(!strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/dev/shm/"))
}
