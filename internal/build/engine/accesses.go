package engine

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/sys/proc"
	"github.com/kdev-tools/kdev/internal/sys/ptrace"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// accessLog turns what a compile's programs did into inputs and side effects. It is safe for concurrent use.
type accessLog struct {
	cmd     toolchain.Command
	paths   record.PathMap
	folder  *workFolder
	blobs   string // the cache's stored files, which have records of their own
	overlay *ptrace.Overlay
	// outputs are the paths that the command names for its results. A driver that only prints its plan may look at them.
	outputs []string

	mu      sync.Mutex
	inputs  toolchain.Inputs // since the last take
	written map[string]ptrace.Use
	// partial says that some program was not observed.
	partial bool
	// seeksOutput says that a program looked for a file named after the output.
	seeksOutput bool
}

func (e *Engine) newAccessLog(job *toolchain.Job, paths record.PathMap, folder *workFolder) *accessLog {
	log := &accessLog{
		cmd: job.Command, paths: paths, folder: folder, blobs: e.store.BlobDir(), outputs: []string{job.Output, job.Depfile},
		written: map[string]ptrace.Use{},
	}
	log.overlay = ptrace.NewOverlay(folder.Dir, filepath.Join(folder.Dir, "overlay"), append(paths.Folders(), job.Command.Dir)...)
	return log
}

// note takes in one run.
func (log *accessLog) note(run ptrace.Report) {
	inputs := log.inputsOf(run)
	log.mu.Lock()
	defer log.mu.Unlock()
	log.inputs.Add(inputs)
	log.partial = log.partial || run.Partial
	for path, use := range run.Paths {
		if use >= ptrace.Written && !ptrace.IsVirtual(path) && !log.folder.holds(path) && !slices.Contains(log.outputs, path) {
			log.written[path] |= use
		}
		log.seeksOutput = log.seeksOutput || use == ptrace.Missed && strings.Contains(filepath.Base(path), outputName) && path != log.folder.output(log.outputs[0])
	}
}

// add takes in the inputs of a run that the cache stood in for.
func (log *accessLog) add(inputs toolchain.Inputs) {
	log.mu.Lock()
	defer log.mu.Unlock()
	log.inputs.Add(inputs)
}

// take returns the inputs since it was last called.
func (log *accessLog) take() toolchain.Inputs {
	log.mu.Lock()
	defer log.mu.Unlock()
	inputs := log.inputs
	log.inputs = toolchain.Inputs{}
	return inputs.Without(func(path string) bool { return log.written[path] != 0 })
}

// unobserved says why the inputs may be incomplete, or is "".
func (log *accessLog) unobserved() string {
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.partial {
		return ptrace.ErrUnavailable.Error()
	}
	return ""
}

// pathSearch is what proc.LookPath gives.
type pathSearch struct {
	found string
	tried []string
}

// inputsOf sorts what a run read or looked for, and did not write itself.
func (log *accessLog) inputsOf(run ptrace.Report) (inputs toolchain.Inputs) {
	programs := map[string]bool{}
	for _, started := range run.Execs {
		programs[started.Path], programs[started.Executable] = true, true
	}
	onPath, searches := map[string]bool{}, map[string]pathSearch{}
	for _, folder := range filepath.SplitList(log.cmd.Getenv("PATH")) {
		onPath[filepath.Clean(folder)] = true
	}
	search := func(path string) pathSearch {
		s, known := searches[filepath.Base(path)]
		if !known {
			s.found, s.tried = proc.LookPath(filepath.Base(path), log.cmd.Dir, log.cmd.Getenv("PATH"))
			searches[filepath.Base(path)] = s
		}
		return s
	}
	for _, name := range slices.Sorted(maps.Keys(run.Paths)) {
		use := run.Paths[name]
		if use >= ptrace.Written || log.isIncidental(name, use) {
			continue
		}
		// A search of PATH is one fact, which holds under any PATH that leads to the same program.
		if use == ptrace.Missed && onPath[filepath.Dir(name)] {
			if s := search(name); slices.Contains(s.tried, name) {
				inputs.Programs = append(inputs.Programs, toolchain.Program{Name: filepath.Base(name), Path: s.found})
				continue
			}
		}
		if use&ptrace.Searched != 0 {
			if found := search(name).found; found == name {
				inputs.Programs = append(inputs.Programs, toolchain.Program{Name: filepath.Base(name), Path: found})
			}
		}
		if use&ptrace.Followed != 0 {
			inputs.Links = append(inputs.Links, name)
		}
		switch {
		case use&ptrace.Read != 0 && log.paths.Contains(name) && !programs[name]:
			inputs.Data = append(inputs.Data, name)
		case use&ptrace.Read != 0:
			inputs.Tools = append(inputs.Tools, name)
		case use&ptrace.Listed != 0:
			inputs.Listings = append(inputs.Listings, name)
		case use&ptrace.Probed != 0:
			inputs.Probed = append(inputs.Probed, name)
		case use&ptrace.Missed != 0:
			inputs.Absent = append(inputs.Absent, name)
		}
	}
	return inputs
}

// systemState lists what the C library reads for any program. It differs between like machines, and changes
// with each installed package. The libraries that it leads to are inputs, and so are the locale's variables.
var systemState = []string{"/etc/ld.so.cache", "/etc/localtime", "/etc/nsswitch.conf", "/etc/passwd", "/etc/group", "/usr/lib/locale", "/usr/share/locale", "/usr/share/zoneinfo"}

// isIncidental tells the paths that say where a compile runs, and not what it makes.
func (log *accessLog) isIncidental(path string, use ptrace.Use) bool {
	above := func(dir string) bool { return filesys.Within(dir, path) }
	if use&^(ptrace.Probed|ptrace.Followed) == 0 && slices.ContainsFunc(append(log.paths.Folders(), log.cmd.Dir, log.folder.Dir, log.folder.scratch.Dir), above) ||
		use&^ptrace.Missed&^ptrace.Probed == 0 && (path == log.cmd.Getenv("PWD") || path == log.cmd.Getenv("OLDPWD") || path == log.cmd.Getenv("TMPDIR")) {
		return true
	}
	below := func(dir string) bool { return filesys.Within(path, dir) }
	return ptrace.IsVirtual(path) || log.folder.holds(path) || below(log.blobs) || above(log.blobs) && use&ptrace.Listed == 0 ||
		slices.Contains(log.outputs, path) || slices.ContainsFunc(systemState, below) || strings.Contains(path, "/gconv/")
}

// sideEffect says what the compile did beyond writing its output, or is "". A build that needs that must run the compiler itself.
// A log outside the project and a tool's own cache do not count.
func (log *accessLog) sideEffect() string {
	log.mu.Lock()
	defer log.mu.Unlock()
	home := log.cmd.Getenv("HOME")
	caches := cmp.Or(log.cmd.Getenv("XDG_CACHE_HOME"), home+"/.cache")
	for path, use := range log.written {
		private := strings.HasPrefix(path, home+"/.") || filesys.Within(path, caches)
		if left := log.overlay.Resolve(path); left != path && filesys.Exists(left) || use&ptrace.Written != 0 && !private && filesys.IsFile(left) {
			return "it writes more files than its output"
		}
	}
	switch {
	case log.folder.hasSideOutputs(log.outputs[0]):
		return "it writes more files than its output"
	case log.seeksOutput:
		return "it reads files that are named after its output"
	}
	return ""
}
