package gpubin

import (
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const (
	nvidiaWarp         = 32
	maxNvidiaRegisters = 255
	maxBlockThreads    = 1024
)

// nvidiaLimits gives the warps, blocks and KiB of shared memory of one multiprocessor, or zeros.
func nvidiaLimits(sm int) (warps, blocks, sharedKiB int) {
	switch sm {
	case 50, 53, 60, 62:
		return 64, 32, 64
	case 52, 61, 70, 72:
		return 64, 32, 96
	case 75:
		return 32, 16, 64
	case 80:
		return 64, 32, 164
	case 86:
		return 48, 16, 100
	case 87:
		return 48, 16, 164
	case 89, 120, 121:
		return 48, 24, 100
	case 90, 100, 103:
		return 64, 32, 228
	case 101, 110:
		return 48, 24, 228
	}
	return 0, 0, 0
}

// nvidiaOccupancy is for the block size of the launch bounds, else for the best one, with no dynamic shared memory.
func nvidiaOccupancy(sm int, f *model.Function) float64 {
	const registerFile, registerUnit = 64 << 10, 256
	maxWarps, maxBlocks, sharedKiB := nvidiaLimits(sm)
	if maxWarps == 0 || f.Registers == 0 {
		return 0
	}
	shared, partitions := roundUp(f.Shared, 256), 4
	if sm >= 80 {
		shared = roundUp(f.Shared+reservedShared, 128)
	} else if sm == 60 {
		partitions = 2
	}
	if shared > 0 {
		maxBlocks = min(maxBlocks, sharedKiB<<10/shared)
	}
	warps := min(maxWarps, registerFile/partitions/roundUp(f.Registers*nvidiaWarp, registerUnit)*partitions)
	return float64(residentWarps(warps, maxBlocks, nvidiaWarp, f.MaxThreads)) / float64(maxWarps)
}

// residentWarps is how many warps fit as whole blocks of a number of threads, or of the best number if that is 0.
func residentWarps(warps, blocks, warpSize, threads int) (best int) {
	first, last := 1, maxBlockThreads/warpSize
	if threads > 0 {
		first = roundUp(threads, warpSize) / warpSize
		last = first
	}
	for size := first; size <= last; size++ {
		best = max(best, min(blocks, warps/size)*size)
	}
	return best
}

// amdUnit describes a compute unit, or an RDNA workgroup processor: four SIMDs either way.
type amdUnit struct {
	waves, registers, registerUnit int // per SIMD, at the native wave size
	waveSize, sharedKiB            int
}

func amdLimits(arch string) amdUnit {
	processor, _, _ := strings.Cut(arch, ":")
	switch processor {
	case "gfx90a", "gfx940", "gfx941", "gfx942":
		return amdUnit{8, 512, 8, 64, 64}
	case "gfx950":
		return amdUnit{8, 512, 8, 64, 160}
	case "gfx801", "gfx803", "gfx810", "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90c":
		return amdUnit{10, 256, 4, 64, 64}
	case "gfx1010", "gfx1011", "gfx1012", "gfx1013":
		return amdUnit{20, 1024, 8, 32, 128}
	case "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx1102", "gfx1103", "gfx1150", "gfx1152":
		return amdUnit{16, 1024, 16, 32, 128}
	case "gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201":
		return amdUnit{16, 1536, 24, 32, 128}
	}
	return amdUnit{}
}

func amdOccupancy(arch string, waveSize int, f *model.Function) float64 {
	const simds = 4
	unit := amdLimits(arch)
	if unit.waves == 0 || waveSize != 32 && waveSize != 64 {
		return 0
	}
	if waveSize > unit.waveSize {
		unit.registers, unit.registerUnit = unit.registers/2, unit.registerUnit/2
	}
	waves := min(unit.waves, unit.registers/roundUp(max(1, f.Registers), unit.registerUnit))
	if unit.waveSize == 64 { // Before RDNA, waves also share 800 scalar registers.
		waves = min(waves, max(7, 800/max(1, f.ScalarRegisters)))
	}
	blocks := simds * unit.waves
	if f.Shared > 0 {
		blocks = min(blocks, unit.sharedKiB<<10/f.Shared)
	}
	threads := f.MaxThreads % maxBlockThreads // HIP writes the largest size when there are no launch bounds.
	if threads > waveSize {                   // A block of several waves takes a barrier: there are 16, or 32 on RDNA.
		blocks = min(blocks, 16*64/unit.waveSize)
	}
	return float64(residentWarps(simds*waves, blocks, waveSize, threads)) / float64(simds*unit.waves)
}
