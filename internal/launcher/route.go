package launcher

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// Route is an environment in which builds and JITs compile through the launcher.
type Route struct {
	Env   []string
	calls string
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
	if r.route(store); r.err != nil {
		return nil, r.err
	}
	calls, err := os.CreateTemp("", "kdev-calls-")
	if err != nil {
		return nil, err
	}
	r.set(callsVariable, cmd.Abs(calls.Name()))
	return &Route{Env: r.Env, calls: calls.Name()}, calls.Close()
}

// Close returns the calls that were made, in order.
func (r *Route) Close() []Call {
	defer func() { _ = os.Remove(r.calls) }()
	return readCalls(r.calls)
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
		if r.err = cmp.Or(r.err, err); bin != "" {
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
}

// setHooks reaches the tools that do not look for their compiler on PATH.
func (r *router) setHooks() {
	nvcc, hipcc := r.find("nvcc"), r.find("hipcc")
	// This is the order in which those tools look.
	cuda := inToolkit("nvcc", cmp.Or(r.Getenv("CUDA_HOME"), r.Getenv("CUDA_PATH"), toolkitOf(nvcc), "/usr/local/cuda"))
	rocm := inToolkit("hipcc", cmp.Or(r.Getenv("ROCM_HOME"), r.Getenv("ROCM_PATH"), toolkitOf(filesys.Real(hipcc)), "/opt/rocm"))
	torch := cuda
	// PyTorch has one hook for both vendors.
	if cuda == "" || rocm != "" && filesys.Exists("/dev/kfd") && !filesys.Exists("/dev/nvidiactl") {
		torch = rocm
	}
	// It goes into build.ninja as it is, and from there to a shell.
	r.hook("PYTORCH_NVCC", torch, func(path string) string { return strings.ReplaceAll(shellWord(path), "$", "$$") })
	r.hook("DG_JIT_NVCC_COMPILER", cuda, filepath.Clean)
	r.hook("MORI_JIT_HIPCC", cmp.Or(inToolkit("hipcc", r.Getenv("ROCM_PATH"), "/opt/rocm"), hipcc), filepath.Clean)
	for _, language := range []string{"CUDA", "HIP"} {
		if name := "CMAKE_" + language + "_COMPILER_LAUNCHER"; r.Getenv(name) == "" {
			r.set(name, r.kdev+";cc")
		}
	}
}

func (r *router) find(compiler string) string {
	return findCompiler(toolchain.Command{Dir: r.Dir, Args: []string{compiler}, Env: r.Env}, nil)
}

// toolkitOf returns the folder above a compiler's own, or "".
func toolkitOf(compiler string) string {
	if !filepath.IsAbs(compiler) {
		return ""
	}
	return filepath.Dir(filepath.Dir(compiler))
}

// hook points a variable at the shim for the compiler that it names, or else for the one that its
// tool would take. A value that is more than a compiler stays.
func (r *router) hook(name, usual string, spell func(path string) string) {
	compiler := usual
	if given := r.Getenv(name); given != "" {
		compiler = r.find(given)
	}
	if isRealCompiler(compiler) {
		shim, err := r.of(compiler)
		r.err = cmp.Or(r.err, err)
		r.set(name, spell(shim))
	}
}

// inToolkit returns a compiler from the first of homes that has it, or "".
func inToolkit(name string, homes ...string) string {
	for _, home := range homes {
		if path := filepath.Join(home, "bin", name); isRealCompiler(path) {
			return path
		}
	}
	return ""
}
