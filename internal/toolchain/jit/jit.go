// Package jit knows where other programs cache their kernels, how they compile them, and what their keys cover.
package jit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// Cache is another program's cache of kernels.
type Cache struct {
	Name  string
	Globs []string // of its binaries
	// Named says that an entry is called after its source.
	Named bool
	// Compiler and Flags are how it compiles, where that changes the code.
	Compiler string
	Flags    []string
	// OwnFlags are those that only Compiler takes.
	OwnFlags []string
	// Hashes reports whether an entry's name depends on a file of a kernel. It is nil for a cache with fixed names.
	Hashes func(source, file string) bool
	// Sources are globs of what it compiles, where the project is this very program.
	Sources []string
	// Generations says that of the entries which differ only in their hash, just the newest is in use.
	Generations bool
	Ninja       bool
	// Folder returns the folder that has to go with an entry, as it would bring the old code back.
	Folder func(entry string) string
}

// Known lists the caches where an environment puts them.
func Known(env []string, root string) []*Cache {
	getenv := toolchain.Command{Env: env}.Getenv
	home := getenv("HOME")
	userCache := cmp.Or(getenv("XDG_CACHE_HOME"), home+"/.cache")
	in := func(dir string, patterns ...string) (globs []string) {
		if dir, err := filepath.Abs(dir); err == nil {
			for _, pattern := range patterns {
				globs = append(globs, filesys.QuoteGlob(filesys.Real(dir))+"/"+pattern)
			}
		}
		return globs
	}
	own := func(sign string, patterns ...string) []string {
		if !filesys.IsFolder(filepath.Join(root, sign)) {
			return nil
		}
		return in(root, patterns...)
	}
	const moriBitcode = "src/shmem/shmem_device_api_wrapper.cpp"
	return []*Cache{
		{
			Name: "CuPy", Globs: in(cmp.Or(getenv("CUPY_CACHE_DIR"), home+"/.cupy/kernel_cache"), "*.{cubin,hsaco}"),
			Compiler: "nvrtc", Flags: []string{"-ftz=true"}, OwnFlags: []string{"--device-as-default-execution-space"},
			Hashes: func(source, file string) bool { return file == source },
		},
		{
			Name: "PyTorch", Ninja: true,
			Globs: in(cmp.Or(getenv("TORCH_EXTENSIONS_DIR"), userCache+"/torch_extensions"), "*/*.so", "*/*/*.so"),
		},
		{
			Name: "FlashInfer", Ninja: true,
			Globs: in(cmp.Or(getenv("FLASHINFER_WORKSPACE_BASE"), home)+"/.cache/flashinfer", "*/cached_ops/*/*.so", "*/*/cached_ops/*/*.so"),
		},
		{Name: "FlashInfer", Globs: in(root+"/flashinfer/data/aot", "*/*.so")},
		{
			Name:   "aiter",
			Globs:  slices.Concat(in(cmp.Or(getenv("AITER_JIT_DIR"), home+"/.aiter/jit"), "*.so"), in(root+"/aiter/jit", "*.so")),
			Folder: func(entry string) string { return filepath.Join(filepath.Dir(entry), "build", filesys.Stem(entry)) },
		},
		{Name: "aiter", Globs: in(cmp.Or(getenv("AITER_ROOT_DIR"), home+"/.aiter"), "build/*/lib.so"), Folder: filepath.Dir},
		{
			Name: "mori", Globs: in(cmp.Or(getenv("MORI_JIT_CACHE_DIR"), home+"/.mori/jit"), "*/*/*.hsaco"), Named: true, Generations: true,
			Flags:   []string{"-std=c++17", "-O2", "-DHIP_ENABLE_WARP_SYNC_BUILTINS"},
			Sources: slices.Concat(own("python/mori/jit", "src/*/kernels/*.hip"), own("python/mori/jit", moriBitcode)),
			Hashes: func(source, file string) bool {
				hashed := filesys.Within(file, filepath.Dir(filepath.Dir(source))) || filesys.Within(file, root+"/include/mori")
				if source == root+"/"+moriBitcode {
					hashed = file == source || filesys.Within(file, root+"/include/mori/shmem") || filesys.Within(file, root+"/include/mori/core")
				}
				return hashed && slices.Contains([]string{".hpp", ".h", ".cpp", ".hip"}, filepath.Ext(file))
			},
		},
		{
			Name: "DeepGEMM", Globs: in(cmp.Or(getenv("DG_JIT_CACHE_DIR"), home+"/.deep_gemm"), "cache/*/kernel.cubin"), Folder: filepath.Dir,
			Hashes: func(source, file string) bool { return file == source || strings.Contains(file, "/include/deep_gemm/") },
		},
		{
			Name: "hashcat", Named: true,
			Globs: slices.Concat(in(root, "kernels/*.kernel"), in(home+"/.hashcat", "kernels/*.kernel"), in(userCache+"/hashcat", "kernels/*.kernel")),
		},
	}
}
