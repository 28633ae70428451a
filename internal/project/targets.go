package project

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// targetChooser remembers the targets of each vendor, and which of them some kernel has.
type targetChooser struct {
	devices  []gpu.Device
	detected bool
	byVendor map[gpu.Vendor][]Target
	used     []Target
}

func (l *loader) checkArch() error {
	for _, arch := range l.Arch {
		if err := config.CheckArch(arch); err != nil {
			return err
		}
	}
	return nil
}

// targetsFor returns one empty target for a language that has none.
func (l *loader) targetsFor(language lang.Language) []Target {
	var vendor gpu.Vendor
	switch language {
	case lang.CUDA:
		vendor = gpu.NVIDIA
	case lang.HIP:
		if vendor = gpu.AMD; slices.Contains([]string{"nvidia", "nvcc"}, l.getenv("HIP_PLATFORM")) {
			vendor = gpu.NVIDIA
		}
	default:
		return []Target{{}}
	}
	if l.targets.byVendor == nil {
		l.targets.byVendor = map[gpu.Vendor][]Target{}
	}
	if l.targets.byVendor[vendor] == nil {
		l.targets.byVendor[vendor] = l.chooseTargets(vendor)
	}
	return l.targets.byVendor[vendor]
}

func (l *loader) chooseTargets(vendor gpu.Vendor) []Target {
	if targets := targetsOf(vendor, l.Arch, FromFlag); targets != nil {
		return targets
	}
	if targets := targetsOf(vendor, l.Config.Arch, FromConfig); targets != nil {
		return targets
	}
	if !l.targets.detected && l.Devices != nil {
		l.targets.devices, l.targets.detected = l.Devices(), true
	}
	archs, isDefault := gpu.Targets(l.targets.devices, vendor)
	if isDefault {
		return targetsOf(vendor, archs, FromDefault)
	}
	return targetsOf(vendor, archs, FromGPU)
}

func targetsOf(vendor gpu.Vendor, archs []string, from TargetSource) (targets []Target) {
	for _, arch := range archs {
		if owner, _ := gpu.VendorOf(arch); owner == vendor && !slices.Contains(targets, Target{arch, from}) {
			targets = append(targets, Target{arch, from})
		}
	}
	return targets
}

// use notes a target, unless the command's own flags have replaced it.
func (t *targetChooser) use(target Target, job *toolchain.Job) {
	replaced := len(job.Targets) > 0 && !slices.Contains(job.Targets, target.Arch)
	if target.Arch != "" && !replaced && !slices.Contains(t.used, target) {
		t.used = append(t.used, target)
	}
}
