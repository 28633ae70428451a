package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/statefile"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// IsGuess reports whether a failure of the kernel may be kdev's fault, and leaves no file of the user's old.
func (k *Kernel) IsGuess() bool { return k.GuessedFlags && k.Publish == "" && k.Blocked == "" }

// With returns a guess whose command has one more remedy, or nil if that changes nothing.
func (k *Kernel) With(remedy toolchain.Remedy) *Kernel {
	if k.family == nil || k.Blocked != "" {
		return nil
	}
	amended, cmd := *k, k.Job.Command
	amended.spec.Remedies = append(slices.Clip(k.spec.Remedies), remedy)
	job, err := k.family.Parse(k.family.Default(cmd.Dir, k.env, amended.spec))
	if err != nil || slices.Equal(job.Command.Args, cmd.Args) {
		return nil
	}
	amended.Job = job
	if len(job.Targets) > 0 {
		amended.Arch = strings.Join(job.Targets, ",")
	}
	return &amended
}

// storedRemedies is the file that holds what one kernel's errors have asked for.
type storedRemedies struct {
	Remedies []toolchain.Remedy `json:"remedies"`
}

func remediesFolder(stateDir string) string { return filepath.Join(stateDir, "remedies") }

func remediesFile(stateDir string, k *Kernel) statefile.File[storedRemedies] {
	return statefile.File[storedRemedies]{Path: filepath.Join(remediesFolder(stateDir), digest.Name(k.Name)), Format: 1}
}

// KeepRemedies makes later loads give a kernel the remedies that it has now.
func KeepRemedies(stateDir string, k *Kernel) error {
	return remediesFile(stateDir, k).Save(storedRemedies{k.spec.Remedies})
}

// applyRemedies amends the guesses. It runs after they are named, so that a remedy renames nothing.
func (l *loader) applyRemedies() {
	anyStored := l.StateDir != "" && filesys.IsFolder(remediesFolder(l.StateDir))
	for _, k := range l.Kernels {
		var remedies []toolchain.Remedy
		if anyStored && k.IsGuess() {
			stored, _ := remediesFile(l.StateDir, k).Load() // A lost remedy is found again.
			remedies = stored.Remedies
		}
		if l.specific[k] {
			remedies = append(remedies, toolchain.SpecificTarget)
		}
		for _, remedy := range remedies {
			if amended := k.With(remedy); amended != nil {
				*k = *amended
			}
		}
	}
}

// findSpecific notes the guesses that read code for a target such as sm_90a. Without that target
// they compile with no error, to a stub. A target that somebody chose stays as it is.
func (l *loader) findSpecific() {
	l.specific = map[*Kernel]bool{}
	for _, k := range l.Kernels {
		if k.GuessedFlags && slices.Contains(l.targets.used, model.Target{Arch: k.target, From: model.FromDefault}) && k.Job.Language == lang.CUDA {
			l.specific[k] = false
		}
	}
	if len(l.specific) == 0 {
		return
	}
	filter := l.filter
	l.specificFiles = l.searchTexts(func(path string) bool {
		return (lang.IsSource(path) || lang.IsHostSource(path)) && filesys.Within(path, filter.Root()) && !filter.SkipFolder(filepath.Dir(path))
	}, lang.AsksForSpecificTarget)
	readers := l.specificReaders()
	for k := range l.specific {
		l.specific[k] = readers[k.Name]
	}
}

func (p *Project) specificReaders() map[string]bool {
	readers := map[string]bool{}
	for _, path := range p.specificFiles {
		for _, name := range p.graph.Affected(path) {
			readers[name] = true
		}
	}
	return readers
}

// gainedSpecific reports whether an edit has made one of the reached kernels read code for a specific target.
func (p *Project) gainedSpecific(reached map[string]bool) bool {
	for name := range p.specificReaders() {
		if has, may := p.specific[p.byName[name]]; reached[name] && may && !has {
			return true
		}
	}
	return false
}
