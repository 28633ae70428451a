package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/lists"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/toolchain/ordinary"
)

// recipe makes the commands that kdev writes for one source.
type recipe struct {
	entry    *config.Kernel // empty for a source that was discovered
	source   string
	language lang.Language
	family   toolchain.Family
	guessed  bool     // nobody gave flags
	roots    []string // inferred, in search order
}

// expand returns a kernel for each variant and target.
func (l *loader) expand(r recipe, origin model.Origin) (kernels []*Kernel) {
	targets := []model.Target{{}}
	if r.entry.Cmd == nil || config.Uses(r.entry.Cmd, "arch") {
		targets = l.targetsFor(r.language)
	}
	for _, variant := range r.entry.Matrix.Variants() {
		first := len(kernels)
		for _, target := range targets {
			k := &Kernel{Source: l.relative(r.source), Arch: target.Arch, Origin: origin, GuessedFlags: r.guessed, Variant: variant, entry: r.entry, target: target.Arch}
			if r.entry.Cmd != nil {
				k.Job = l.ownCommand(r, k)
			} else {
				k.Job = l.defaultCommand(r, k)
			}
			// A target among the flags makes the commands of all targets the same.
			if len(kernels) > first && slices.Equal(kernels[first].Job.Command.Args, k.Job.Command.Args) {
				continue
			}
			if len(k.Job.Targets) > 0 {
				k.Arch = strings.Join(k.Job.Targets, ",")
			}
			l.targets.use(target, k.Job)
			l.attach(k)
			kernels = append(kernels, k)
		}
	}
	return kernels
}

// spec asks for a default command.
func (l *loader) spec(r recipe, k *Kernel) toolchain.Spec {
	out := shownOutput(r.source, r.family.Extension(r.language))
	flags := lists.Map(slices.Concat(l.Config.Flags.For(r.language), r.entry.Flags), l.placeholders(k, out, verbatim))
	for _, root := range r.roots {
		flags = append(flags, "-I"+asArgument(l.relative(root)))
	}
	return toolchain.Spec{Language: r.language, Source: asArgument(k.Source), Output: out, Arch: k.target, Flags: flags, Guessed: r.guessed, Programs: l.programs}
}

// defaultCommand sets k.Blocked if the flags make the command unusable.
func (l *loader) defaultCommand(r recipe, k *Kernel) *toolchain.Job {
	spec := l.spec(r, k)
	if r.guessed {
		k.family, k.spec, k.env, k.Roots = r.family, spec, l.Env, lists.Map(r.roots, l.relative)
	}
	cmd := r.family.Default(l.Root, l.Env, spec)
	job, err := r.family.Parse(cmd)
	if err != nil {
		return l.unusable(k, cmd, r.source, spec.Output, err)
	}
	if k.Origin == model.Guessed && slices.ContainsFunc(cmd.Args, ordinary.RunsShell) {
		k.Blocked = "the compiler would run part of a path as a shell command; rename the file or folder"
	}
	where := k.Source
	if r.entry.SrcLine > 0 {
		where = at(r.entry.SrcLine)
	} else if len(l.Config.Flags.For(r.language)) > 0 {
		where = at(l.Config.FlagsLine)
	}
	k.request = l.compilerRequest(job, append(slices.Clip(spec.Flags), spec.Source), false, where)
	return job
}

// ownCommand reads an entry's cmd, and sets k.Blocked if its compiler would refuse it.
func (l *loader) ownCommand(r recipe, k *Kernel) *toolchain.Job {
	out := shownOutput(r.source, l.outputExtension(r))
	cmd := toolchain.Command{Dir: l.Root, Args: lists.Map(r.entry.Cmd, l.placeholders(k, out, verbatim)), Env: l.Env, Programs: l.programs}
	job, err := families.Parse(families.Unwrap(cmd))
	switch {
	case errors.Is(err, families.ErrUnknownCompiler), errors.Is(err, toolchain.ErrNotKernel):
		k.request = scriptRequest(r.entry)
		return families.Opaque(cmd, r.source, out)
	case err != nil:
		return l.unusable(k, cmd, r.source, out, err)
	}
	k.request = l.compilerRequest(job, job.Command.Args[1:], true, at(r.entry.Line))
	return job
}

// unusable returns a stand-in job for a command that does not parse, so that its kernel is listed with the reason.
func (l *loader) unusable(k *Kernel, cmd toolchain.Command, source, output string, err error) *toolchain.Job {
	k.Blocked = "its " + string(k.Origin) + " command cannot be used: " + err.Error()
	if missing, ok := errors.AsType[*os.PathError](err); ok {
		l.watch.content(cmd.Abs(missing.Path)) // an option file
	}
	return families.Opaque(cmd, source, output)
}

// shownOutput is never written, as the engine redirects the output. It lets a user paste the command.
func shownOutput(source, extension string) string {
	return filepath.Join(os.TempDir(), filesys.Stem(source)+extension)
}

// outputExtension is the ending of {out} in a cmd. It only helps people: no compiler goes by it.
func (l *loader) outputExtension(r recipe) string {
	if extension := families.ExtensionAskedFor(r.entry.Cmd, r.language); extension != "" {
		return extension
	}
	if family, err := l.choose(r.language, ""); err == nil {
		return family.Extension(r.language)
	}
	return ".out"
}
