package gpu

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"io"

	"github.com/kdev-tools/kdev/internal/sys/gpu/driver"
)

// LoadCheckMain is the child process of LoadCheck. args holds the binary's path
// alone. It prints a LoadResult as JSON and returns the exit status.
func LoadCheckMain(args []string, stdout io.Writer) int {
	if len(args) != 1 {
		return 2
	}
	if err := json.NewEncoder(stdout).Encode(load(args[0])); err != nil {
		return 1
	}
	return 0
}

func load(binary string) LoadResult {
	if file, err := elf.Open(binary); err == nil {
		_ = file.Close()
		if file.Machine != elf.EM_CUDA {
			return skipped("the driver loads only cubins, fatbins and PTX")
		}
	}
	cuda, err := driver.Open()
	if err != nil {
		return skipped(err.Error())
	}
	devices, err := cuda.Devices()
	if err != nil {
		return skipped(err.Error())
	}
	// A context costs a tenth of a second, so one GPU of each kind is tried.
	results := map[[2]int32]LoadResult{}
	for _, device := range devices {
		kind := [2]int32{device.Major, device.Minor}
		if earlier, tried := results[kind]; tried && earlier.Status == Failed {
			continue
		}
		if results[kind] = loadOn(cuda, device, binary); results[kind].Status == Loaded {
			return results[kind]
		}
	}
	return mostTelling(results)
}

func loadOn(cuda *driver.Driver, device driver.Device, binary string) LoadResult {
	if err := cuda.Use(device); err != nil {
		return skipped(err.Error())
	}
	failure, failed := errors.AsType[*driver.Error](cuda.Load(binary))
	switch {
	case !failed:
		return LoadResult{Status: Loaded}
	case failure.Code == driver.OutOfMemory, failure.Code == driver.DeviceUnavailable:
		return skipped(failure.Error())
	}
	return LoadResult{Status: Failed, Detail: failure.Error(), OtherGPU: failure.Code == driver.NoBinaryForGPU}
}

// mostTelling picks among GPUs that did not load a binary. One that could not
// be tried may have been the right one, so it comes before any failure.
func mostTelling(results map[[2]int32]LoadResult) LoadResult {
	best := skipped("the driver sees no GPU")
	for _, result := range results {
		if result.Status == Skipped {
			return result
		}
		if best.Status == Skipped || best.OtherGPU {
			best = result
		}
	}
	return best
}
