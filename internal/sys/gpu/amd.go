package gpu

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/environ"
)

const kfdNodes = "class/kfd/kfd/topology/nodes"

func amdDevices(ctx context.Context, env toolEnv) ([]model.Device, error) {
	var err error
	var devices []model.Device
	cards := kfdCards(os.DirFS("/sys"))
	for _, a := range visibleAMD(cards, env) {
		devices = append(devices, a.Device)
	}
	if tool := amdTool(env); len(cards) == 0 && tool != "" { // It asks the runtime, which hides GPUs itself.
		var out string
		out, err = env.ask(ctx, tool)
		for arch := range strings.FieldsSeq(out) {
			if isNumbered(arch, "gfx") {
				devices = append(devices, model.Device{Vendor: model.AMD, Name: "AMD " + arch, Arch: arch})
			}
		}
	}
	// The runtime then loads only code for the version that it was told.
	var major, minor, step int
	if n, _ := fmt.Sscanf(environ.Get(env, "HSA_OVERRIDE_GFX_VERSION"), "%d.%d.%d", &major, &minor, &step); n == 3 {
		for i := range devices {
			devices[i].Arch = amdArch(major, minor, step)
		}
	}
	return devices, err
}

func amdTool(env toolEnv) string {
	rocm := cmp.Or(environ.Get(env, "ROCM_PATH"), "/opt/rocm")
	return cmp.Or(env.find("amdgpu-arch"), env.find(rocm+"/llvm/bin/amdgpu-arch"))
}

func amdArch(major, minor, step int) string { return fmt.Sprintf("gfx%d%x%x", major, minor, step) }

// kfdCards reads the kernel's list of compute nodes, where CPUs have version 0.
func kfdCards(sys fs.FS) []card {
	read := func(path string) string {
		text, _ := fs.ReadFile(sys, path)
		return strings.TrimSpace(string(text))
	}
	var cards []card
	nodes, _ := fs.ReadDir(sys, kfdNodes)
	slices.SortStableFunc(nodes, func(a, b fs.DirEntry) int { return len(a.Name()) - len(b.Name()) }) // Node 2 comes before 10.
	for _, node := range nodes {
		properties := map[string]uint64{}
		for line := range strings.SplitSeq(read(kfdNodes+"/"+node.Name()+"/properties"), "\n") {
			name, value, _ := strings.Cut(line, " ")
			properties[name], _ = strconv.ParseUint(value, 10, 64)
		}
		version := int(properties["gfx_target_version"])
		if version == 0 {
			continue
		}
		arch := amdArch(version/10000, version/100%100, version%100)
		product := read(fmt.Sprintf("class/drm/renderD%d/device/product_name", properties["drm_render_minor"]))
		a := card{Device: model.Device{Vendor: model.AMD, Name: cmp.Or(product, "AMD "+arch), Arch: arch, Driver: read("module/amdgpu/version")}}
		if id := properties["unique_id"]; id != 0 {
			a.uuid = fmt.Sprintf("GPU-%016X", id)
		}
		cards = append(cards, a)
	}
	return cards
}
