package toolchain

import (
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/environ"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
)

// Driver is how a compiler's driver was started, behind any wrapper scripts.
type Driver struct {
	// Changes are what wrappers did to its environment: "NAME=VALUE", or "NAME" for one that they unset.
	Changes []string
	// Consults says that a wrapper first ran some other program, whose answer may differ with no file changed.
	Consults bool
}

// FindDriver finds the last program of a run that was given flag. It fails if that ran in another folder than cmd.
func FindDriver(cmd Command, run ptrace.Report, flag string) (Driver, error) {
	// It may be escaped, inside a line for a shell.
	given := func(started ptrace.Exec) bool {
		return slices.ContainsFunc(started.Args, func(arg string) bool { return strings.Contains(strings.ReplaceAll(arg, `\`, ""), flag) })
	}
	last := -1
	var passers []string
	for i, started := range run.Execs {
		if given(started) {
			last, passers = i, append(passers, started.Executable)
		}
	}
	if last <= 0 {
		return Driver{}, nil
	}
	if run.Execs[last].Dir != cmd.Dir {
		return Driver{}, ErrUnknownPlan
	}
	return Driver{
		Changes:  ChangesTo(cmd.Env, run.Execs[last].Env),
		Consults: slices.ContainsFunc(run.Execs[:last], func(started ptrace.Exec) bool { return !slices.Contains(passers, started.Executable) }),
	}, nil
}

// ChangesTo lists how one environment became another, as Driver.Changes does. It leaves out what every shell sets.
func ChangesTo(before, after []string) (changes []string) {
	for _, entry := range slices.Concat(before, after) {
		name, _, _ := strings.Cut(entry, "=")
		switch value := environ.Get(after, name); {
		case environ.Get(before, name) == value || slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL", "TMPDIR"}, name):
		case strings.ContainsAny(name, ".-% "): // A shell drops the names that it cannot hold.
		case value == "":
			changes = append(changes, name)
		default:
			changes = append(changes, name+"="+value)
		}
	}
	return lists.Distinct(changes)
}

// Environment returns env as the driver got it.
func (d Driver) Environment(env []string) []string {
	env = slices.Clone(env)
	for _, change := range d.Changes {
		name, _, set := strings.Cut(change, "=")
		env = environ.Without(env, name)
		if set {
			env = append(env, change)
		}
	}
	return env
}

// AddTo adds to a preprocessed source what its steps' environment has beyond the job's. A value that only
// extends the user's own, as PATH does, is keyed without that part.
func (d Driver) AddTo(pre *Preprocessed, job *Job, stepEnv []string) {
	for _, change := range ChangesTo(job.Command.Env, stepEnv) {
		name, _, _ := strings.Cut(change, "=")
		if own := job.Command.Getenv(name); own != "" {
			change = name + strings.Replace(change[len(name):], own, "$"+name, 1)
		}
		pre.Plan = append(pre.Plan, change)
	}
	if d.Consults && !job.Native { // A native job is keyed by the machine.
		pre.Volatile = "its compiler is a wrapper that asks other programs"
	}
}
