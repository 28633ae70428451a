// Package gpu finds the local GPUs and checks that binaries load on them. kdev's
// own process never talks to a driver, so it never holds a GPU context.
package gpu

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// Detect lists the GPUs that a program with the environment env would see.
// A nil env, here and elsewhere in the package, means kdev's own.
func Detect(ctx context.Context, env []string) []model.Device {
	devices, _ := detect(ctx, environment(env))
	return devices
}

// detect's error says that a tool is installed but gave no answer.
func detect(ctx context.Context, env toolEnv) ([]model.Device, error) {
	cards, err := nvidiaCards(ctx, env)
	cards, _ = visibleNVIDIA(cards, env)
	var devices []model.Device
	for _, card := range cards {
		devices = append(devices, card.Device)
	}
	amd, amdErr := amdDevices(ctx, env)
	return append(devices, amd...), cmp.Or(err, amdErr)
}

// Targets returns the distinct targets of a vendor's devices. With no such
// device it returns a default, a widespread data-centre GPU.
func Targets(devices []model.Device, vendor model.Vendor) (archs []string, isDefault bool) {
	for _, device := range devices {
		if device.Vendor == vendor && !slices.Contains(archs, device.Arch) {
			archs = append(archs, device.Arch)
		}
	}
	switch {
	case len(archs) > 0:
		slices.Sort(archs)
		return archs, false
	case vendor == model.AMD:
		return []string{"gfx90a"}, true
	default:
		return []string{"sm_90"}, true
	}
}

// VendorOf tells whose GPUs a target such as sm_90a or gfx942:xnack- is for.
func VendorOf(arch string) (model.Vendor, bool) {
	switch {
	case isNumbered(arch, "sm_"), isNumbered(arch, "compute_"), isNumbered(arch, "lto_"):
		return model.NVIDIA, true
	case isNumbered(arch, "gfx"):
		return model.AMD, true
	}
	return "", false
}

func isNumbered(arch, prefix string) bool {
	rest, ok := strings.CutPrefix(arch, prefix)
	return ok && rest != "" && '0' <= rest[0] && rest[0] <= '9'
}

// VisibilityVariables names the variables that choose which GPUs a compiler sees, and so what its native target is.
func VisibilityVariables() []string { return []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"} }
