package replay

import (
	"fmt"
	"time"
)

// monitor asks NVML who else uses a GPU, and whether it is throttled. Without NVML it knows nothing.
type monitor struct {
	lib    *library // nil if there is none
	device uintptr
	busy   bool
}

// openMonitor may run beside other calls, so it passes no address.
func openMonitor() *monitor {
	lib, err := openLibrary("libnvidia-ml.so.1")
	if err != nil {
		return &monitor{}
	}
	lib.describe = func(code int32) string { return fmt.Sprint("NVML error ", code) }
	if lib.call("nvmlInit_v2"); lib.check() != nil {
		return &monitor{}
	}
	return &monitor{lib: lib}
}

// watch chooses the GPU, and reports whether another program is busy on it.
func (m *monitor) watch(uuid [16]byte) bool {
	if m.lib == nil {
		return false
	}
	name := fmt.Sprintf("GPU-%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:])
	if m.lib.call("nvmlDeviceGetHandleByUUID", text(name), ref(&m.device)); m.lib.check() != nil {
		m.lib = nil
		return false
	}
	// The load is an average that lags, so it may be that of a program which has just ended. But a container
	// is not shown the programs of others, so a load with no program is waited out, and not ignored.
	const busyPercent, lag, pause = 25, time.Second, 50 * time.Millisecond
	for start := time.Now(); ; time.Sleep(pause) {
		var load [2]uint32
		m.lib.call("nvmlDeviceGetUtilizationRates", m.device, ref(&load))
		if m.busy = m.lib.check() == nil && load[0] >= busyPercent; !m.busy || m.programs() > 0 || time.Since(start) > lag {
			return m.busy
		}
	}
}

func (m *monitor) programs() (count uint32) {
	m.lib.call("nvmlDeviceGetComputeRunningProcesses_v3", m.device, ref(&count), 0)
	_ = m.lib.check() // It fails for want of room, and gives the count.
	return count
}

func (m *monitor) notes() (notes []string) {
	if m.lib == nil {
		return []string{"kdev cannot tell whether the GPU was shared or throttled"}
	}
	if m.busy || m.programs() > 1 {
		notes = append(notes, "the GPU was shared with another program")
	}
	const powerOrHeat = 0x4 | 0x8 | 0x20 | 0x40 | 0x80
	var reasons uint64
	if m.lib.call("nvmlDeviceGetCurrentClocksThrottleReasons", m.device, ref(&reasons)); m.lib.check() == nil && reasons&powerOrHeat != 0 {
		notes = append(notes, "the GPU was throttled")
	}
	return notes
}
