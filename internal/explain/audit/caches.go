package audit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// jit is another program's cache of kernels.
type jit struct {
	name  string
	globs []string // of its binaries
	// named says that an entry is called after its source.
	named bool
	// compiler and flags are how it compiles, where that changes the code.
	compiler string
	flags    []string
	// hashes reports whether an entry's name depends on a file of a kernel. It is nil for a cache with fixed names.
	hashes func(source, file string) bool
	// generations says that of the entries which differ only in their hash, just the newest is in use.
	generations bool
	ninja       bool
	// folder returns the folder that has to go with an entry, as it would bring the old code back.
	folder func(entry string) string
}

// knownCaches lists the caches where an environment puts them.
func knownCaches(env []string, root string) []*jit {
	getenv := toolchain.Command{Env: env}.Getenv
	home := getenv("HOME")
	userCache := cmp.Or(getenv("XDG_CACHE_HOME"), home+"/.cache")
	in := func(dir string, patterns ...string) (globs []string) {
		if dir, err := filepath.Abs(dir); err == nil {
			for _, pattern := range patterns {
				globs = append(globs, config.QuoteGlob(filesys.Real(dir))+"/"+pattern)
			}
		}
		return globs
	}
	return []*jit{
		{
			name: "CuPy", globs: in(cmp.Or(getenv("CUPY_CACHE_DIR"), home+"/.cupy/kernel_cache"), "*.{cubin,hsaco}"),
			compiler: "nvrtc", flags: []string{"-ftz=true"},
			hashes: func(source, file string) bool { return file == source },
		},
		{
			name: "PyTorch", ninja: true,
			globs: in(cmp.Or(getenv("TORCH_EXTENSIONS_DIR"), userCache+"/torch_extensions"), "*/*.so", "*/*/*.so"),
		},
		{
			name: "FlashInfer", ninja: true,
			globs: in(cmp.Or(getenv("FLASHINFER_WORKSPACE_BASE"), home)+"/.cache/flashinfer", "*/cached_ops/*/*.so", "*/*/cached_ops/*/*.so"),
		},
		{name: "FlashInfer", globs: in(root+"/flashinfer/data/aot", "*/*.so")},
		{
			name:   "aiter",
			globs:  slices.Concat(in(cmp.Or(getenv("AITER_JIT_DIR"), home+"/.aiter/jit"), "*.so"), in(root+"/aiter/jit", "*.so")),
			folder: func(entry string) string { return filepath.Join(filepath.Dir(entry), "build", filesys.Stem(entry)) },
		},
		{name: "aiter", globs: in(cmp.Or(getenv("AITER_ROOT_DIR"), home+"/.aiter"), "build/*/lib.so"), folder: filepath.Dir},
		{
			name: "mori", globs: in(cmp.Or(getenv("MORI_JIT_CACHE_DIR"), home+"/.mori/jit"), "*/*/*.hsaco"), named: true, generations: true,
			flags: []string{"-std=c++17", "-O2", "-DHIP_ENABLE_WARP_SYNC_BUILTINS"},
			hashes: func(source, file string) bool {
				hashed := filesys.Within(file, filepath.Dir(filepath.Dir(source))) || filesys.Within(file, root+"/include/mori")
				return hashed && slices.Contains([]string{".hpp", ".h", ".cpp", ".hip"}, filepath.Ext(file))
			},
		},
		{
			name: "DeepGEMM", globs: in(cmp.Or(getenv("DG_JIT_CACHE_DIR"), home+"/.deep_gemm"), "cache/*/kernel.cubin"), folder: filepath.Dir,
			hashes: func(source, file string) bool { return file == source || strings.Contains(file, "/include/deep_gemm/") },
		},
		{
			name: "hashcat", named: true,
			globs: slices.Concat(in(root, "kernels/*.kernel"), in(home+"/.hashcat", "kernels/*.kernel"), in(userCache+"/hashcat", "kernels/*.kernel")),
		},
	}
}
