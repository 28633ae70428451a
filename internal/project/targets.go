package project

import (
	"slices"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project/config"
	"github.com/kdev-tools/kdev/internal/sys/gpu"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

// targetChooser remembers the targets of each vendor, and which of them some kernel has.
type targetChooser struct {
	devices  []model.Device
	detected bool
	byVendor map[model.Vendor][]model.Target
	used     []model.Target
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
func (l *loader) targetsFor(language lang.Language) []model.Target {
	vendor := families.VendorOf(language, l.Env)
	if vendor == "" {
		return []model.Target{{}}
	}
	if l.targets.byVendor == nil {
		l.targets.byVendor = map[model.Vendor][]model.Target{}
	}
	if l.targets.byVendor[vendor] == nil {
		l.targets.byVendor[vendor] = l.chooseTargets(vendor)
	}
	return l.targets.byVendor[vendor]
}

func (l *loader) chooseTargets(vendor model.Vendor) []model.Target {
	if targets := targetsOf(vendor, l.Arch, model.FromFlag); targets != nil {
		return targets
	}
	if targets := targetsOf(vendor, l.Config.Arch, model.FromConfig); targets != nil {
		return targets
	}
	if !l.targets.detected && l.Devices != nil {
		l.targets.devices, l.targets.detected = l.Devices(), true
	}
	archs, isDefault := gpu.Targets(l.targets.devices, vendor)
	if isDefault {
		return targetsOf(vendor, archs, model.FromDefault)
	}
	return targetsOf(vendor, archs, model.FromGPU)
}

func targetsOf(vendor model.Vendor, archs []string, from model.TargetSource) (targets []model.Target) {
	for _, arch := range archs {
		if owner, _ := gpu.VendorOf(arch); owner == vendor && !slices.Contains(targets, model.Target{Arch: arch, From: from}) {
			targets = append(targets, model.Target{Arch: arch, From: from})
		}
	}
	return targets
}

// use notes a target, unless the command's own flags have replaced it.
func (t *targetChooser) use(target model.Target, job *toolchain.Job) {
	replaced := len(job.Targets) > 0 && !slices.Contains(job.Targets, target.Arch)
	if target.Arch != "" && !replaced && !slices.Contains(t.used, target) {
		t.used = append(t.used, target)
	}
}
