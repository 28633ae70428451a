package launcher

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/project/recorded"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
	"github.com/kdev-tools/kdev/internal/toolchain/triton"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Route is an environment in which builds and JITs compile through the launcher.
type Route struct {
	Env []string
	// Blind is why the library that catches compilers could not be made, or nil.
	Blind error

	calls    string
	program  []string // the folder and the command
	stateDir string
}

// OpenRoute makes a Route from the folder and environment of cmd. With preload, a library catches each compiler as it
// starts, and the build sees the paths that it would see anyway. Compilers on PATH that no library reaches get shims.
func OpenRoute(cmd toolchain.Command, preload bool) (*Route, error) {
	store, err := workspace.OpenStore(cmd.Env)
	if err != nil {
		return nil, err
	}
	r := router{Command: cmd, shims: shims{home: store.StateDir(shimsName)}}
	if r.kdev, err = os.Executable(); err != nil {
		return nil, err
	}
	route := &Route{program: append([]string{cmd.Dir}, cmd.Args...)}
	if preload {
		route.Blind = r.catchCompilers(store.StateDir("catch"))
	}
	r.addShims(preload && route.Blind == nil)
	r.setVariables(store)
	var calls *os.File
	if r.err == nil {
		calls, r.err = os.CreateTemp("", "kdev-calls-")
	}
	if r.err != nil {
		return nil, r.err
	}
	r.set(callsVariable, cmd.Abs(calls.Name()))
	route.Env, route.calls, route.stateDir = r.Env, calls.Name(), workspace.StateDir(store, filesys.Real(r.Getenv(rootVariable)))
	return route, calls.Close()
}

// Close returns the calls that were made, in order. After a command that succeeded, it forgets the
// kernels which that command's JIT rendered last time, and has now replaced.
func (r *Route) Close(succeeded bool) []Call {
	calls := readCalls(r.calls)
	_ = os.Remove(r.calls)
	var rendered []string
	for _, call := range calls {
		if call.Rendering != "" {
			rendered = append(rendered, call.Rendering)
		}
	}
	if succeeded && rendered != nil {
		recorded.ForgetOutgrown(r.stateDir, r.program, rendered)
	}
	return calls
}

// router changes an environment. It never changes which compiler a build ends up with.
type router struct {
	toolchain.Command
	shims
	err error // the first
}

func (r *router) set(name, value string) { r.Env = setenv(r.Env, name, value) }

// addShims puts a folder of shims right before each folder of compilers on PATH, which keeps the order of the search.
// With caught, it passes over the folders whose compilers the library reaches.
func (r *router) addShims(caught bool) {
	given := filepath.SplitList(r.Getenv("PATH"))
	var routed []string
	for _, dir := range given {
		if isShimFolder(dir) {
			continue
		}
		names := compilersIn(dir)
		if slices.ContainsFunc(names, func(name string) bool { return !caught || !isCatchable(filepath.Join(dir, name)) }) {
			bin, err := r.folder(dir, names)
			routed, r.err = append(routed, bin), cmp.Or(r.err, err)
		}
		routed = append(routed, dir)
	}
	if !slices.Equal(routed, given) {
		r.set("PATH", joinList(routed))
	}
}

func (r *router) setVariables(store *cache.Store) {
	// With these, a build folder that is configured under `kdev run` also uses the cache outside it.
	for _, name := range families.LauncherVariables() {
		if r.Getenv(name) == "" {
			r.set(name, r.kdev+";cc")
		}
	}
	r.set("KDEV_CACHE_DIR", store.Dir())
	if root := r.Getenv(rootVariable); root != "" {
		r.set(rootVariable, r.Abs(root))
	} else {
		r.set(rootVariable, workspace.FindRoot(store, r.Dir))
	}
	recording, err := triton.Recording(r.Command, store.StateDir("python"), workspace.StateDir(store, filesys.Real(r.Getenv(rootVariable))))
	r.err = cmp.Or(r.err, err)
	for _, entry := range recording {
		name, value, _ := strings.Cut(entry, "=")
		r.set(name, value)
	}
}
