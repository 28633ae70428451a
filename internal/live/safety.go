package live

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/live/source"
	"github.com/kdev-tools/kdev/internal/project/walk"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
)

// edit is the way from a module's baseline to a build. Its checks say why the host's launches of the
// old code may be wrong for the new. Each returns a cause, or "".
type edit struct {
	*Judge
	link    *link
	current *build
	before  *source.Outline
}

func (j *Judge) editOf(l *link, current *build) *edit {
	e := &edit{Judge: j, link: l, current: current}
	if l.base != nil && current.image != nil {
		e.before = source.NewOutline(l.base.Sources)
		if current.outline == nil {
			current.outline = source.NewOutline(current.Sources)
		}
	}
	return e
}

// checkBaseline must pass before the other checks can be made.
func (e *edit) checkBaseline() string {
	l := e.link
	switch {
	case e.current.image == nil:
		return e.current.failure
	case l.base == nil && l.Module.File != "" && len(e.editedSince(l, e.current)) > 0:
		_, cause := e.explainDifference(l, e.current, true)
		return cause + ", and kdev has not seen the sources that it was built from"
	case l.base == nil:
		return unreproduced(e.current)
	case l.base.Copy:
		return "the program compiled another text than " + e.current.source + ", so kdev cannot tell what it would compile now"
	}
	return l.base.Doubt
}

// checkParameters compares a function's parameters as the source declares them. The observer compares their offsets too.
func (e *edit) checkParameters(symbol string) string {
	if e.current.recorded != nil {
		return e.checkLauncher(symbol)
	}
	name := gpubin.PlainName(symbol)
	switch _, exists := e.current.image.Entries[symbol]; {
	case !exists && !e.current.defines(symbol):
		return fmt.Sprintf("%s no longer has %s", e.current.source, name)
	case !exists, e.before.Signature(name) != e.current.outline.Signature(name):
		return "the parameters of " + name + " changed"
	}
	return ""
}

// checkHost looks for a change that the host would see after a rebuild. hosts come from hostFiles.
func (e *edit) checkHost(hosts source.Tree) string {
	old, current := e.link.base.Inputs, e.current.Inputs
	if old.Recipe != current.Recipe {
		return "the command of " + e.current.kernel + " changed"
	}
	if old.Host != current.Host {
		return "the host side of " + e.current.source + " changed"
	}
	for path, sum := range old.Outside {
		if now, read := current.Outside[path]; read && now != sum {
			return path + " changed, and kdev cannot tell what the host shares of a file outside the project"
		}
	}
	if e.index.Partial() {
		return fmt.Sprintf("the project has over %d files or %s of sources, so kdev cannot search it for host code that shares the edit; list its large folders under exclude in kdev.toml",
			walk.MaxEntries, bytesOf(source.MaxIndexSize))
	}
	files := e.index.Now()
	if name, user := source.SharedChange(old.Sources, current.Sources, files); name != "" && e.current.recorded == nil {
		return fmt.Sprintf("the host side changed: %s uses %s too", e.ws.Show(user), name)
	}
	for _, path := range hosts.Paths() {
		same := bytes.Equal(hosts[path], files[path]) || !lang.IsPython(path) && source.SameHostCode(hosts[path], files[path])
		if _, isKernels := current.Sources[path]; !isKernels && (hosts[path] == nil || !same) {
			return "the host side changed: " + e.ws.Show(path) + " was edited"
		}
	}
	return ""
}

// hostFiles returns the files outside a kernel's own that may launch its functions, as the program has them:
// those that name a function or one of the kernel's files, and the script that was run.
func (j *Judge) hostFiles(l *link, names []string) source.Tree {
	var paths []string
	for _, name := range names {
		paths = append(paths, j.index.Mentioning(name)...)
	}
	files := j.index.Now()
	for _, arg := range l.Args {
		if path := filesys.Abs(l.Dir, arg); lang.IsPython(path) && files[path] != nil {
			paths = append(paths, path)
		}
	}
	if l.base != nil {
		paths = slices.AppendSeq(paths, maps.Keys(source.Includers(files, l.base.Sources.Paths())))
		for path := range l.base.Sources {
			paths = append(paths, j.index.Mentioning(filepath.Base(path))...)
		}
	}
	hosts := source.Tree{}
	for _, path := range paths {
		language, isKernel := lang.Of(path)
		if isKernel && !language.Traits().HasHostCode || l.base != nil && l.base.Sources[path] != nil {
			continue
		}
		when := source.On(l.Started)
		if l.Module.Embedded && !lang.IsPython(path) && l.made().Before(l.Started) {
			when = l.date()
		}
		hosts[path], _ = j.index.At(path, when)
	}
	return hosts
}

// checkData returns the constants to copy before each launch of a swapped function.
func (e *edit) checkData(symbol string) (constants [][2]string, cause string) {
	if e.link.Module.API == journal.OpenCL {
		for _, outline := range []*source.Outline{e.before, e.current.outline} {
			if name := outline.ProgramVariable(); name != "" {
				return nil, "the program-scope variable " + name + " cannot be kept in step with the old program's"
			}
		}
		return nil, ""
	}
	old, current := e.link.running, e.current.image
	if cause := e.checkCalls(); cause != "" {
		return nil, cause
	}
	for _, name := range current.Entries[symbol].Variables {
		now, plain := current.Variables[name], gpubin.PlainName(name)
		before, existed := old.Variables[name]
		switch {
		case !now.Points && e.current.outline.IsReadOnly(plain) && (!existed || e.before.IsReadOnly(plain)) && !now.Constant:
		case !now.Constant:
			return nil, "the __device__ variable " + plain + " cannot be kept in step with the old module's"
		case !existed: // The host has never written it.
		case !before.Constant || now.Points || before.Initial != now.Initial:
			return nil, "the __constant__ variable " + plain + " has another size or initial value, so it cannot be kept in step with the old module's"
		default:
			constants = append(constants, [2]string{before.Raw, now.Raw})
		}
	}
	return constants, ""
}

// checkCalls refuses an edit that may renumber function pointers, which memory may hold.
func (e *edit) checkCalls() string {
	old, current := e.link.running.Entries, e.current.image.Entries
	for _, entries := range []map[string]gpubin.Entry{old, current} {
		for symbol, entry := range entries {
			if entry.Indirect && old[symbol].Hash != current[symbol].Hash {
				return gpubin.PlainName(symbol) + " calls through function pointers, which are only valid in their own module"
			}
		}
	}
	return ""
}

// plan returns the swaps that give a module the current code, or else why there can be none.
// Functions that are launched together may depend on each other, so it is all of them or none.
func (e *edit) plan(p *journal.Process) (swaps []journal.Swap, cause string) {
	var launched, names []string
	for _, f := range p.Functions {
		if f.Module == e.link.Module.ID {
			launched, names = append(launched, gpubin.Symbol(f.Name)), append(names, gpubin.PlainName(gpubin.Symbol(f.Name)))
		}
	}
	if reproduces(e.current.image, e.link.running) {
		return nil, ""
	}
	if cause := e.checkBaseline(); cause != "" {
		return nil, cause
	}
	image := e.current.imageSum()
	for symbol, old := range e.link.running.Entries {
		now := e.current.image.Entries[symbol]
		if now.Hash == old.Hash {
			continue
		}
		var constants [][2]string
		cause := e.checkParameters(symbol)
		if cause == "" {
			constants, cause = e.checkData(symbol)
		}
		if cause == "" {
			swaps = append(swaps, journal.Swap{Module: e.link.Module.ID, Name: old.Raw, NewName: now.Raw, Hash: now.Hash, Image: image, Constants: constants, Shared: sharedOf(e.current.image)})
		} else if slices.Contains(launched, symbol) {
			return nil, cause
		}
	}
	if cause := e.checkHost(e.hostFiles(e.link, names)); cause != "" {
		return nil, cause
	}
	slices.SortFunc(swaps, func(a, b journal.Swap) int { return bytes.Compare([]byte(a.Name), []byte(b.Name)) })
	return swaps, ""
}

// checkReplay says why a build must not be run under a captured launch.
func (e *edit) checkReplay(c *capture.Capture) error {
	symbol := gpubin.Symbol(c.Raw)
	if e.current.image == nil {
		return errors.New(e.current.failure)
	}
	if e.link.base == nil && reproduces(e.current.image, e.link.running) {
		return nil
	}
	for _, check := range []func() string{
		e.checkBaseline, func() string { return e.checkParameters(symbol) }, func() string { return e.checkHost(c.Hosts) }, e.checkCalls,
	} {
		if cause := check(); cause != "" && (cause != e.link.doubt() || !reproduces(e.current.image, e.link.running)) {
			return errors.New(cause + recapture)
		}
	}
	if e.link.Module.API == journal.OpenCL {
		return e.checkOpenCLReplay(c)
	}
	for _, name := range e.current.image.Entries[symbol].Variables {
		old, existed := e.link.running.Variables[name]
		isCaptured := slices.ContainsFunc(c.Launch.Regions, func(r journal.Region) bool { return r.Variable == old.Raw })
		readOnly := !old.Constant && e.current.outline.IsReadOnly(gpubin.PlainName(name))
		if existed && !readOnly && (!isCaptured || old.Initial != e.current.image.Variables[name].Initial) {
			return errors.New("the capture does not have what " + gpubin.PlainName(name) + " would now hold" + recapture)
		}
	}
	return nil
}

func (e *edit) checkOpenCLReplay(c *capture.Capture) error {
	if name := e.before.ProgramVariable(); name != "" {
		return errors.New("kdev cannot capture the program-scope variable " + name)
	}
	for _, p := range parametersOf(c, e.current) {
		if slices.ContainsFunc(p.Type, func(word string) bool {
			return strings.HasPrefix(word, "image") || word == "sampler_t" || word == "pipe"
		}) {
			return errors.New("kdev captures only buffers and values, and " + p.Name + " is neither")
		}
	}
	return nil
}
