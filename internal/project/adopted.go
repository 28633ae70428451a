package project

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/parallel"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// adoptRecorded adds the launcher's commands, each in place of the imported one that it repeats.
// Of two that make one output in different ways, the one that the build gave last is kept.
func (l *loader) adoptRecorded() error {
	if l.StateDir == "" {
		return nil
	}
	l.watch.recorded = filesys.Real(recorded.Folder(l.StateDir))
	_ = os.MkdirAll(l.watch.recorded, 0o700) // only so that it can be watched
	l.watch.folder(l.watch.recorded)
	commands, notices := recorded.List(l.StateDir)
	l.Notices = append(l.Notices, notices...)
	// Names and duplicates must not depend on which command ran last.
	slices.SortFunc(commands, func(a, b recorded.Command) int {
		return cmp.Or(cmp.Compare(a.Output, b.Output), slices.Compare(a.Args, b.Args))
	})
	jobs, faults := make([]*toolchain.Job, len(commands)), make([]error, len(commands))
	parallel.Each(len(commands), func(i int) { jobs[i], faults[i] = l.parseRecorded(commands[i]) })
	for i, c := range commands {
		source := l.real.file(c.Source)
		if strings.Contains(source, "/CMakeFiles/") || l.filter.Excluded(source) || !l.watch.presence(source) {
			continue
		}
		if jobs[i] == nil {
			// The build folder or its option files are gone, and the next build records the command anew.
			if missing, ok := errors.AsType[*os.PathError](faults[i]); ok {
				l.watch.content(toolchain.Command{Dir: c.Dir}.Abs(missing.Path))
			}
			l.watch.folder(c.Dir)
			continue
		}
		k := &Kernel{Source: l.relative(source), Arch: strings.Join(jobs[i].Targets, ","), Origin: model.Recorded, Job: jobs[i], alias: c.Name, given: c.Seen}
		if slices.ContainsFunc(l.commands[source], k.outdatedBy) {
			l.watch.content(c.Path(l.StateDir)) // Running it again makes it the newer one.
		} else {
			l.commands[source] = append(slices.DeleteFunc(l.commands[source], k.replaces), k)
		}
	}
	return nil
}

// parseRecorded gives no job for a command that can no longer run. It is safe for concurrent use.
func (l *loader) parseRecorded(c recorded.Command) (*toolchain.Job, error) {
	cmd := toolchain.Command{Dir: c.Dir, Args: c.Args, Programs: l.programs}
	for _, name := range []string{"HOME", "TMPDIR"} {
		if value := l.getenv(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, c.Env...)
	job, err := families.Parse(cmd)
	if err != nil || !filesys.IsFolder(c.Dir) {
		return nil, err
	}
	return job, nil
}

// replaces reports whether the recorded k makes another command for its source needless.
func (k *Kernel) replaces(other *Kernel) bool {
	if other.Origin == model.Recorded {
		return k.sameCommand(other)
	}
	return filesys.Real(k.Job.Output) == filesys.Real(other.Job.Output) || slices.Equal(k.Job.Args, other.Job.Args)
}

// outdatedBy reports whether a database has since given other arguments, or another compiler, for the output of the recorded k.
func (k *Kernel) outdatedBy(other *Kernel) bool {
	a, b := k.Job, other.Job
	differs := !slices.Equal(a.Args, b.Args) || a.Program != b.Program && filepath.IsAbs(b.Command.Args[0])
	return other.Origin == model.Imported && other.given.After(k.given) && differs && filesys.Real(a.Output) == filesys.Real(b.Output)
}
