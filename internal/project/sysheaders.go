package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/depgraph"
)

// The headers that come with a compiler are known by name, not looked up on this machine: a tree
// then gives the same commands everywhere, and an installed copy of the project never hides its own headers.
var (
	// basicHeaders are read by nearly every compile, whether or not the source names them.
	basicHeaders = []string{
		"assert.h", "ctype.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "time.h",
		"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "cuda_fp16.h", "hip/hip_runtime.h",
	}
	standardHeaders = []string{
		"errno.h", "fenv.h", "float.h", "inttypes.h", "locale.h", "stdarg.h", "stdbool.h", "wchar.h", "unistd.h", "pthread.h",
		"builtin_types.h", "cooperative_groups.h", "cuComplex.h", "cuda_bf16.h", "cuda_fp4.h", "cuda_fp6.h", "cuda_fp8.h",
		"cuda_pipeline.h", "cuda_profiler_api.h", "cudaTypedefs.h", "device_functions.h", "device_launch_parameters.h",
		"driver_types.h", "math_constants.h", "mma.h", "vector_functions.h", "vector_types.h",
		"cublas.h", "cublas_v2.h", "cublasLt.h", "cufft.h", "curand.h", "curand_kernel.h", "cusparse.h", "nvrtc.h", "opencl-c.h",
	}
	// bracketedHeaders are the system's between angle brackets, and common names for a project's own in quotes.
	bracketedHeaders = []string{
		"complex.h", "dirent.h", "dlfcn.h", "elf.h", "endian.h", "error.h", "fcntl.h", "getopt.h", "malloc.h", "memory.h",
		"omp.h", "sched.h", "semaphore.h", "signal.h", "strings.h", "windows.h",
	}
	systemFolders = []string{"bits", "sys", "linux", "hip", "cuda", "nv", "cooperative_groups", "cub", "thrust"}
)

// inferable reports whether a folder of the project may be added to resolve an include.
func inferable(missing depgraph.Missing) bool {
	name := missing.Name
	if missing.Computed || !filepath.IsLocal(name) || slices.Contains(basicHeaders, name) || slices.Contains(standardHeaders, name) {
		return false
	}
	if missing.Angled && strings.HasSuffix(missing.From, "/"+name) {
		return false // a wrapper around the system's header of the same name
	}
	if !missing.Angled {
		return true
	}
	folder, _, nested := strings.Cut(name, "/")
	if nested {
		return !slices.Contains(systemFolders, folder)
	}
	return filepath.Ext(name) != "" && !slices.Contains(bracketedHeaders, name) // <vector> has no extension
}
