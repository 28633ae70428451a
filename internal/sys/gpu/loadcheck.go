package gpu

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// LoadCheckCommand is the hidden command under which kdev runs LoadCheckMain.
const LoadCheckCommand = "__load-check"

// loadTimeout allows for the driver compiling a large PTX file.
const loadTimeout = 2 * time.Minute

// LoadStatus is the outcome of a load check.
type LoadStatus string

const (
	// Loaded means that the driver accepted the binary.
	Loaded LoadStatus = "loaded"
	// Failed means that it refused, and will again for this GPU and driver.
	Failed LoadStatus = "failed"
	// Skipped says nothing about the binary, and is not to be remembered.
	Skipped LoadStatus = "skipped"
)

// LoadResult is what a load check found.
type LoadResult struct {
	Status LoadStatus `json:"status"`
	Detail string     `json:"detail,omitempty"`
	// OtherGPU marks a failure of a binary that has no code for the local GPUs.
	OtherGPU bool `json:"otherGPU,omitempty"`
}

func skipped(why string) LoadResult { return LoadResult{Status: Skipped, Detail: why} }

// LoadCheck has the program self, which is kdev, load a binary on an idle GPU.
// An error means that the check itself broke, or that ctx ended.
func LoadCheck(ctx context.Context, self, binary string, env []string) (LoadResult, error) {
	if _, err := os.Stat(binary); err != nil {
		return LoadResult{}, err
	}
	childEnv := slices.Clone(environment(env))
	use, err := surveyUse(ctx, childEnv)
	switch {
	case ctx.Err() != nil:
		return LoadResult{}, context.Cause(ctx)
	case err != nil:
		return skipped(err.Error()), nil
	case use.visible == 0:
		return skipped("there is no NVIDIA GPU"), nil
	case len(use.idle) == 0:
		return skipped("the GPU is busy"), nil
	}
	someBusy := len(use.idle) < use.visible
	if someBusy {
		childEnv = append(childEnv, "CUDA_VISIBLE_DEVICES="+strings.Join(use.idle, ","))
	}
	// By default the driver puts off loading each function until its first launch.
	childEnv = append(childEnv, "CUDA_MODULE_LOADING=EAGER", "CUDA_MODULE_DATA_LOADING=EAGER", "CUDA_CACHE_DISABLE=1")
	out, exit, err := childEnv.run(ctx, loadTimeout, self, LoadCheckCommand, binary)
	if err != nil {
		return LoadResult{}, err
	}
	var result LoadResult
	if json.Unmarshal([]byte(out), &result) != nil || !exit.OK() {
		return LoadResult{}, fmt.Errorf("the load check of %s ended with status %d and no result", binary, exit.Code)
	}
	if result.OtherGPU && someBusy {
		return skipped("the binary fits none of the idle GPUs"), nil
	}
	return result, nil
}
