package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/debuglog"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// describe returns a job's command as it is stored.
func (l *launch) describe(job *toolchain.Job) recorded.Command {
	cmd, env, recipe := job.Command, slices.Clone(job.Env), l.request(job).Recipe()
	for _, entry := range l.variables() {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(env, entry) && !record.IsCredential(name) {
			env, recipe = append(env, entry), append(recipe, "variable "+entry)
		}
	}
	env = append(env, "PATH="+cmd.Getenv("PATH"))
	return recorded.Command{Dir: cmd.Dir, Args: cmd.Args, Env: env, Source: job.Source, Output: job.Output, Recipe: recipe}
}

// variables returns the entries of the environment that the compile was seen to depend on.
// For a command that kdev did not run, those are the ones that its compiler names.
func (l *launch) variables() (entries []string) {
	if l.seen == nil {
		return engine.New(l.store).NewChecker().NamedBy(l.job.Program, l.job.Command.Env)
	}
	for _, name := range l.seen.Variables() {
		entries = append(entries, name+"="+l.job.Command.Getenv(name))
	}
	return entries
}

// isProbe tells the trial compiles of a build that is finding out what works.
func isProbe(job *toolchain.Job) bool {
	return job.Output == os.DevNull || strings.Contains(job.Source, "/CMakeFiles/")
}

// command returns what a server is to replay in order to get a result like this one.
func (l *launch) command(result *engine.Result) (c recorded.Command, replayable bool) {
	c = l.describe(l.job)
	switch {
	case isProbe(l.job):
		return c, false
	case l.Temp == "":
		return c, true
	case result.Status != engine.Good: // No edit of the project can mend a rendered source.
		return c, false
	}
	return l.keepRendering(c, result.Record)
}

// keepRendering copies what a compile read from its temporary folder, and returns c as it reads the copy.
func (l *launch) keepRendering(c recorded.Command, rec *record.Record) (recorded.Command, bool) {
	read, _ := (&record.Record{Inside: rec.Inside}).Paths()
	var names []string
	for _, path := range slices.Concat(read, l.job.OptionFiles) {
		if name, ok := strings.CutPrefix(path, l.Temp+"/"); ok {
			names = append(names, name)
		}
	}
	folder, err := recorded.Keep(l.stateDir, l.Temp, names)
	if err != nil {
		return c, false
	}
	move := func(text string) string {
		return record.PathMap{Temp: folder}.Expand(record.PathMap{Temp: l.Temp}.Normalize(text))
	}
	kept := recorded.Command{
		Dir: move(c.Dir), Args: lists.Map(c.Args, move), Env: lists.Map(c.Env, move), Source: move(c.Source), Output: move(c.Output), Recipe: lists.Map(c.Recipe, move),
		Name: filepath.Join("jit", filepath.Base(folder)[:8], l.sourceName()),
	}
	// Renderings that differ only in their flags share a copy, and must not take each other's place.
	kept.Output = filepath.Join(folder, digest.OfFields(kept.Recipe...).String(), filepath.Base(c.Output))
	if kept.Dir != c.Dir && os.MkdirAll(kept.Dir, 0o700) != nil {
		return c, false
	}
	return kept, true
}

// record is best effort: a command that is not recorded only misses the next time.
func (l *launch) record(c recorded.Command, outcome model.Outcome) {
	if outcome == model.Compiled {
		debuglog.Ignore(recorded.Save(l.stateDir, c), "record a command")
	} else {
		debuglog.Ignore(recorded.Renew(l.stateDir, c), "renew a recorded command")
	}
}

// forgetBrokenRenderings follows a JIT's good new source. Its older ones that no longer compile have
// been outgrown, and no edit could mend them. One that is still in use is recorded again.
func (l *launch) forgetBrokenRenderings() {
	commands, _ := recorded.List(l.stateDir)
	checker := engine.New(l.store).NewChecker()
	for _, c := range commands {
		folder := recorded.KeptFolder(l.stateDir, c.Source)
		if folder == "" {
			continue
		}
		job, err := families.Parse(toolchain.Command{Dir: c.Dir, Args: c.Args, Env: append([]string{"HOME=" + l.job.Command.Getenv("HOME")}, c.Env...)})
		if err != nil {
			continue
		}
		found := checker.Check(engine.Request{Job: job, Paths: record.PathMap{Root: l.Root, Temp: folder}})
		lacksHeader := slices.ContainsFunc(found.Changes, func(c record.Change) bool { return c.Verb == record.Vanished })
		if found.Status == engine.Failed || found.Status == engine.Missing && lacksHeader {
			recorded.Forget(l.stateDir, c)
		}
	}
}

// recordUnchanged records each kernel of a command that the cache cannot serve, so that a server still checks it.
func (l *launch) recordUnchanged() {
	if l.Temp != "" || isProbe(l.job) {
		return
	}
	for _, job := range append([]*toolchain.Job{l.job}, othersOf(l.job)...) {
		if isPlainFile(job.Source) {
			l.record(l.describe(job), "")
		}
	}
}

// othersOf returns a job for each further source of a command.
func othersOf(job *toolchain.Job) (others []*toolchain.Job) {
	source := slices.IndexFunc(job.Args, func(arg string) bool { return job.Command.Abs(arg) == job.Source })
	if source < 0 {
		return nil
	}
	for _, name := range job.Others {
		cmd := job.Command
		cmd.Args = slices.Concat([]string{job.Program}, job.Args[:source], []string{name}, job.Args[source+1:])
		if other, err := families.Parse(cmd); err == nil {
			others = append(others, other)
		}
	}
	return others
}
