package live

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/live/journal"
	"github.com/kdev-tools/kdev/internal/model"
)

// The errors that loads and launches give, as cuda.h and CL/cl.h name them.
var errorNames = map[journal.API]map[int]string{
	journal.CUDA: {
		1: "CUDA_ERROR_INVALID_VALUE", 2: "CUDA_ERROR_OUT_OF_MEMORY", 200: "CUDA_ERROR_INVALID_IMAGE", 201: "CUDA_ERROR_INVALID_CONTEXT",
		209: "CUDA_ERROR_NO_BINARY_FOR_GPU", 218: "CUDA_ERROR_INVALID_PTX", 222: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
		400: "CUDA_ERROR_INVALID_HANDLE", 500: "CUDA_ERROR_NOT_FOUND", 700: "CUDA_ERROR_ILLEGAL_ADDRESS", 701: "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
		710: "CUDA_ERROR_ASSERT", 715: "CUDA_ERROR_ILLEGAL_INSTRUCTION", 716: "CUDA_ERROR_MISALIGNED_ADDRESS", 719: "CUDA_ERROR_LAUNCH_FAILED",
		720: "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", 912: "CUDA_ERROR_INVALID_CLUSTER_SIZE",
	},
	journal.OpenCL: {
		-4: "CL_MEM_OBJECT_ALLOCATION_FAILURE", -5: "CL_OUT_OF_RESOURCES", -11: "CL_BUILD_PROGRAM_FAILURE", -46: "CL_INVALID_KERNEL_NAME",
		-51: "CL_INVALID_ARG_SIZE", -52: "CL_INVALID_KERNEL_ARGS", -53: "CL_INVALID_WORK_DIMENSION", -54: "CL_INVALID_WORK_GROUP_SIZE",
		-55: "CL_INVALID_WORK_ITEM_SIZE", -59: "CL_INVALID_OPERATION", -63: "CL_INVALID_GLOBAL_WORK_SIZE",
	},
}

func errorName(api journal.API, code int) string {
	if name, known := errorNames[api][code]; known {
		return name
	}
	return fmt.Sprintf("error %d of the driver", code)
}

// loadProblems words the modules that the driver refused.
func (j *Judge) loadProblems(p *journal.Process) (problems []string) {
	for _, m := range p.Modules {
		if m.Error == 0 || m.Installed {
			continue
		}
		what := "a module from memory"
		if m.File != "" {
			what = j.ws.Show(m.File)
		}
		problem := fmt.Sprintf("cannot load %s on this sm_%d GPU: %s", what, m.Capability, errorName(m.API, m.Error))
		if data, err := p.Image(m); err == nil {
			if code, err := gpubin.Read(data); err == nil {
				targets := code.TargetsBeyond(&gpubin.Binary{}, func(model.Function) bool { return true })
				problem += fmt.Sprintf("; it has code for %s, so build it for sm_%d", strings.Join(targets, ", "), m.Capability)
			}
		}
		problems = append(problems, problem)
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}
