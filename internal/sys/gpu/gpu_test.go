package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kdev-tools/kdev/internal/model"
)

// host is a machine whose nvidia-smi answers from the files beside it.
type host struct {
	*testing.T
	dir string
}

const (
	h100 = "GPU-a-90, 9.0, 580.65.06, NVIDIA H100 80GB HBM3\n"
	a100 = "GPU-b-80, 8.0, 580.65.06, NVIDIA A100-SXM4-40GB\n"
)

func newHost(t *testing.T, cards string) host {
	h := host{t, t.TempDir()}
	h.write("nvidia-smi", `#!/bin/sh
cd "${0%/*}"; echo >> calls
case $1 in *compute_cap*) f=cards;; *compute-apps*) f=programs;; *) f=loads;; esac
while read -r line; do echo "$line"; done < $f`)
	h.write("cards", cards)
	h.write("programs", "")
	h.write("loads", "")
	return h
}

func (h host) write(name, text string) string {
	path := filepath.Join(h.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		h.Fatal(err)
	}
	return path
}

func (h host) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(h.dir, name))
	return string(text)
}

func (h host) env(more ...string) []string {
	return append([]string{"PATH=" + h.dir, "ROCM_PATH=" + h.dir}, more...)
}

func TestDetectNVIDIA(t *testing.T) {
	want := model.Device{Vendor: model.NVIDIA, Name: "NVIDIA H100 80GB HBM3", Arch: "sm_90a", Driver: "580.65.06"}
	if got := Detect(t.Context(), newHost(t, "WARNING: infoROM is corrupted\n"+h100).env()); !slices.Contains(got, want) {
		t.Errorf("got %v", got)
	}
	for _, c := range []struct{ cards, env, want string }{
		{h100 + a100 + h100, "", "sm_80 sm_90a"},
		{"u, 8.9, d, n\nu, 10.0, d, n\nu, 11.0, d, n\nu, 12.1, d, n\nu, [N/A], d, n\n", "", "sm_100a sm_110a sm_121a sm_89"},
		{"", "", "sm_90"},
		{a100, "CUDA_VISIBLE_DEVICES=", "sm_90"},
		{a100, "CUDA_VISIBLE_DEVICES=0", "sm_80"},
		{a100, "CUDA_VISIBLE_DEVICES=-1,0", "sm_90"},
		{h100 + a100, "CUDA_VISIBLE_DEVICES=GPU-b", "sm_80"},
		{h100 + a100, "CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID", "sm_80"},
		{h100 + a100, "CUDA_VISIBLE_DEVICES=1", "sm_80 sm_90a"},
		{h100, "CUDA_VISIBLE_DEVICES=MIG-1234", "sm_90a"},
	} {
		archs, isDefault := Targets(Detect(t.Context(), newHost(t, c.cards).env(strings.Fields(c.env)...)), model.NVIDIA)
		if got := strings.Join(archs, " "); got != c.want || isDefault != (c.want == "sm_90") {
			t.Errorf("%q with %s: %s, default %t", c.cards, c.env, got, isDefault)
		}
	}
}

func TestDetectAMD(t *testing.T) {
	got := kfdCards(fstest.MapFS{
		kfdNodes + "/0/properties":                 {Data: []byte("cpu_cores_count 64\ngfx_target_version 0\n")},
		kfdNodes + "/1/properties":                 {Data: []byte("gfx_target_version 90010\ndrm_render_minor 128\n")},
		kfdNodes + "/2/properties":                 {Data: []byte("gfx_target_version 110001\ndrm_render_minor 129\n")},
		"class/drm/renderD128/device/product_name": {Data: []byte("Instinct MI210\n")},
		"module/amdgpu/version":                    {Data: []byte("6.8.5\n")},
	})
	if want := []card{{model.Device{Vendor: model.AMD, Name: "Instinct MI210", Arch: "gfx90a", Driver: "6.8.5"}, ""}, {model.Device{Vendor: model.AMD, Name: "AMD gfx1101", Arch: "gfx1101", Driver: "6.8.5"}, ""}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	h := newHost(t, "")
	h.write("amdgpu-arch", "#!/bin/sh\necho gfx1031")
	if archs, _ := Targets(Detect(t.Context(), h.env("HSA_OVERRIDE_GFX_VERSION=10.3.0")), model.AMD); !slices.Equal(archs, []string{"gfx1030"}) {
		t.Errorf("overridden: %v", archs)
	}
}

func TestHiddenAMDDevices(t *testing.T) {
	cards := kfdCards(fstest.MapFS{
		kfdNodes + "/2/properties":  {Data: []byte("gfx_target_version 90010\nunique_id 1\n")},
		kfdNodes + "/9/properties":  {Data: []byte("gfx_target_version 90402\nunique_id 18446744073709551615\n")},
		kfdNodes + "/10/properties": {Data: []byte("gfx_target_version 110001\nunique_id 3\n")},
	})
	for env, want := range map[string]string{
		"HIP_VISIBLE_DEVICES=":                           "gfx90a gfx942 gfx1101",
		"HIP_VISIBLE_DEVICES=2":                          "gfx1101",
		"HIP_VISIBLE_DEVICES=1,7,0":                      "gfx942",
		"HIP_VISIBLE_DEVICES=-1":                         "",
		"CUDA_VISIBLE_DEVICES=1":                         "gfx942",
		"CUDA_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0":   "gfx90a",
		"ROCR_VISIBLE_DEVICES=":                          "",
		"ROCR_VISIBLE_DEVICES=GPU-ffffffffffffffff,0":    "gfx942 gfx90a",
		"ROCR_VISIBLE_DEVICES=2,1 HIP_VISIBLE_DEVICES=0": "gfx1101",
	} {
		var got []string
		for _, a := range visibleAMD(cards, environment(strings.Fields(env))) {
			got = append(got, a.Arch)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", env, got, want)
		}
	}
}

func TestVendorOf(t *testing.T) {
	for arch, want := range map[string]model.Vendor{"sm_90a": model.NVIDIA, "compute_80": model.NVIDIA, "gfx942:xnack-": model.AMD, "sm_": "", "90": "", "": ""} {
		if got, ok := VendorOf(arch); got != want || ok != (want != "") {
			t.Errorf("%q: %q, %t", arch, got, ok)
		}
	}
}

func TestDetectCached(t *testing.T) {
	h := newHost(t, h100)
	expect := func(what string, calls int, env ...string) {
		t.Helper()
		archs, _ := Targets(DetectCached(t.Context(), h.env(env...), h.dir), model.NVIDIA)
		if got := len(h.read("calls")); got != calls || archs[0] != "sm_90a" {
			t.Fatalf("%s: %v after %d calls, want %d", what, archs, got, calls)
		}
	}
	expect("first", 1)
	expect("again", 1)
	expect("other environment", 2, "CUDA_VISIBLE_DEVICES=0")
	expect("first environment", 2)
	h.write("nvidia-smi", h.read("nvidia-smi")+"\n# upgraded")
	expect("new tool", 3)
	h.write(memoFile, h.read(memoFile)[:40])
	expect("damaged file", 4)
	expect("mended file", 4)
	const newer = `{"version":99,"answers":{}}`
	h.write(memoFile, newer)
	expect("newer format", 5)
	if h.read(memoFile) != newer {
		t.Error("a newer format was overwritten")
	}
}
