package project

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/compdb"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// buildScope is the folder of an imported build, and the languages that it compiles there.
type buildScope struct {
	dir       string
	languages map[lang.Language]bool
	// unreadable are sources that the build does compile, by a command that kdev cannot use.
	unreadable map[string]bool
}

// importer takes the kernels from one database.
type importer struct {
	*loader
	path    string
	written time.Time
	scope   buildScope
	kept    []compdb.Entry // those for kernels
	// The sources that it skips: not on disk, outside the project, or with a compiler that kdev does not know.
	missing, outside, unknown []string
	whyUnknown                string
}

// importCommands fills l.commands from the compile databases.
func (l *loader) importCommands() error {
	before := len(l.Doubts)
	defer func() { l.unreadImports = len(l.Doubts) > before }()
	paths, err := l.findDatabases()
	l.databases = map[string][]compdb.Entry{}
	for _, path := range paths {
		target := filesys.Real(path)
		l.watch.content(path)
		l.watch.content(target)
		if _, done := l.databases[target]; done {
			continue
		}
		im := importer{loader: l, path: path, scope: buildScope{filepath.Dir(path), map[lang.Language]bool{}, map[string]bool{}}}
		if info, err := os.Stat(path); err == nil {
			im.written = info.ModTime()
		}
		for _, entry := range l.entriesOf(path, target) {
			im.take(entry, filepath.Dir(target))
		}
		l.databases[target] = im.kept
		im.report()
	}
	return err
}

// entriesOf reads a database, whose real path is target. One that is broken leaves a doubt, and gives its last good entries.
func (l *loader) entriesOf(path, target string) []compdb.Entry {
	entries, line, err := compdb.Read(path)
	if err == nil {
		return entries
	}
	outcome := "it is skipped"
	if l.Previous != nil && len(l.Previous.databases[target]) > 0 {
		entries, outcome = l.Previous.databases[target], "its last good commands stay in use"
	}
	if line == 0 {
		l.doubtf("cannot import %s: %v; %s", l.relative(path), err, outcome)
	} else {
		l.doubtf("%s:%d: %v; %s until the build writes it again, or import in kdev.toml leaves it out", l.relative(path), line, err, outcome)
	}
	return entries
}

// take adds an entry's kernel, or notes why it cannot.
func (im *importer) take(entry compdb.Entry, databaseDir string) {
	cmd, unsplit := entry.Compile(databaseDir)
	cmd.Env, cmd.Programs = im.Env, im.programs
	cmd = families.Unwrap(cmd)
	job, err := families.Parse(cmd)
	if unsplit != nil && !errors.Is(err, families.ErrUnknownCompiler) {
		err = unsplit
	}
	source := cmd.Abs(entry.File)
	if err == nil {
		source = job.Source
	} else if !walk.IsKernelName(source) && im.hostKernels[im.real.file(source)] == "" && !families.HasGPUOption(cmd.Args) {
		return // host code: neither its name, its text nor a flag says otherwise
	}
	source = im.real.file(source)
	if errors.Is(err, toolchain.ErrNotKernel) || !im.wanted(source, databaseDir) {
		return
	}
	im.kept = append(im.kept, entry)
	if errors.Is(err, families.ErrUnknownCompiler) {
		im.unknown, im.scope.unreadable[source] = append(im.unknown, source), true
		im.uncertain[source] = true
		im.whyUnknown = `the entry has neither "arguments" nor "command"`
		if len(cmd.Args) > 0 {
			im.whyUnknown = "kdev does not know the compiler " + filepath.Base(cmd.Args[0])
		}
		return
	}
	k := &Kernel{Source: im.relative(source), Origin: model.Imported, Job: job, given: im.written}
	if err != nil {
		k.Job = im.unusable(k, cmd, source, cmd.Abs(entry.Output), err)
	} else {
		k.Arch, k.request = strings.Join(job.Targets, ","), im.compilerRequest(job, job.Command.Args[1:], true, im.relative(im.path))
	}
	im.scope.languages[k.Job.Language] = true
	for filesys.Within(source, im.Root) && !filesys.Within(source, im.scope.dir) {
		im.scope.dir = filepath.Dir(im.scope.dir)
	}
	if !slices.ContainsFunc(im.commands[source], k.sameCommand) {
		im.commands[source] = append(im.commands[source], k)
	}
}

func (im *importer) wanted(source, databaseDir string) bool {
	switch {
	case im.filter.Excluded(source):
		return false
	case im.Config.Import == nil && !filesys.Within(source, im.Root) && !filesys.Within(source, databaseDir):
		// A build folder that was copied with its tree still compiles the old tree.
		im.outside = append(im.outside, source)
		return false
	case !im.watch.presence(source):
		im.missing = append(im.missing, source)
		return false
	}
	return true
}

func (im *importer) report() {
	name := im.relative(im.path)
	if len(im.scope.languages) > 0 {
		if im.Config.Import != nil {
			im.scope.dir = im.Root
		}
		im.Imports, im.builds = append(im.Imports, name), append(im.builds, im.scope)
	}
	if len(im.outside) > 0 {
		im.noticef("%s: skipped %s, outside the project; configure the build again if the tree has moved, or name this file under import",
			name, im.some(im.outside))
	}
	if len(im.missing) > 0 {
		im.noticef("%s: skipped %s, not on disk; run the build, or configure it again", name, im.some(im.missing))
	}
	if len(im.unknown) > 0 {
		im.noticef("%s: skipped the command for %s: %s; give its flags in kdev.toml, or run the build under kdev run",
			name, im.some(im.unknown), im.whyUnknown)
	}
}

// sameCommand reports whether two commands differ at most in where they write.
func (k *Kernel) sameCommand(other *Kernel) bool {
	a, b := k.Job, other.Job
	return a.Command.Dir == b.Command.Dir && a.Program == b.Program && slices.Equal(a.Args, b.Args) && slices.Equal(a.Env, b.Env)
}

// leftOut reports whether an imported build covers the source's folder and language, and so chose not to compile it.
func (l *loader) leftOut(source string, language lang.Language) bool {
	return slices.ContainsFunc(l.builds, func(b buildScope) bool { return b.languages[language] && filesys.Within(source, b.dir) }) &&
		!slices.ContainsFunc(l.builds, func(b buildScope) bool { return b.unreadable[source] })
}

// MayHaveCommand reports whether the build may have a command for a guessed kernel that kdev could not read.
func (p *Project) MayHaveCommand(k *Kernel) bool {
	return p.unreadImports || p.uncertain[filesys.Real(k.Job.Source)] || p.uncertain[k.Job.Source]
}
