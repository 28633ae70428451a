package launcher

import (
	"cmp"
	"fmt"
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

	calls, scratch string
	store          *cache.Store
	program        []string // the folder and the command
	stateDir       string
}

// OpenRoute makes a Route from the folder and environment of cmd.
func OpenRoute(cmd toolchain.Command) (*Route, error) {
	store, err := workspace.OpenStore(cmd.Env)
	if err != nil {
		return nil, err
	}
	r := router{Command: cmd, shims: shims{home: store.StateDir(shimsName)}}
	if strings.Contains(r.home, ":") {
		return nil, fmt.Errorf("PATH cannot name a folder in %s, which has a colon; set KDEV_CACHE_DIR to another", store.Dir())
	}
	if r.kdev, err = os.Executable(); err != nil {
		return nil, err
	}
	r.route(store)
	if r.err != nil {
		return nil, r.err
	}
	calls, err := os.CreateTemp("", "kdev-calls-")
	if err != nil {
		return nil, err
	}
	r.set(callsVariable, cmd.Abs(calls.Name()))
	route := &Route{Env: r.Env, store: store, calls: calls.Name(), program: append([]string{cmd.Dir}, cmd.Args...), stateDir: workspace.StateDir(store, filesys.Real(r.Getenv(rootVariable)))}
	return route, calls.Close()
}

// Close returns the calls that were made, in order. After a command that succeeded, it forgets the
// kernels which that command's JIT rendered last time, and has now replaced.
func (r *Route) Close(succeeded bool) []Call {
	calls := readCalls(r.calls)
	_, _ = os.Remove(r.calls), os.RemoveAll(r.scratch)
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

func (r *router) route(store *cache.Store) {
	path := slices.DeleteFunc(filepath.SplitList(r.Getenv("PATH")), isShimFolder)
	r.set("PATH", joinList(path))
	r.setHooks()
	// Each folder of shims goes right before its compilers, which keeps the order of the search.
	var routed []string
	for _, dir := range path {
		bin, err := r.folder(dir)
		r.err = cmp.Or(r.err, err)
		if bin != "" {
			routed = append(routed, bin)
		}
		routed = append(routed, dir)
	}
	r.set("PATH", joinList(routed))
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

// setHooks reaches some tools that do not look for their compiler on PATH, also where the library of CatchCompilers
// does not: on a system without it, and in a build folder that is used again outside `kdev run`.
func (r *router) setHooks() {
	for _, hook := range families.Hooks(r.Getenv, r.find) {
		r.setHook(hook)
	}
	for _, name := range families.LauncherVariables() {
		if r.Getenv(name) == "" {
			r.set(name, r.kdev+";cc")
		}
	}
}

func (r *router) find(compiler string) string {
	return findCompiler(toolchain.Command{Dir: r.Dir, Args: []string{compiler}, Env: r.Env}, nil)
}

// setHook points a variable at the shim for the compiler that it names, or else for the one that its
// tool would take. A value that is more than a compiler stays.
func (r *router) setHook(hook families.Hook) {
	compiler := hook.Usual
	if given := r.Getenv(hook.Variable); given != "" {
		compiler = r.find(given)
	}
	if !isRealCompiler(compiler) {
		return
	}
	shim, err := r.of(compiler)
	r.err = cmp.Or(r.err, err)
	if hook.InNinja {
		shim = strings.ReplaceAll(shellWord(shim), "$", "$$")
	}
	r.set(hook.Variable, shim)
}
