package gpu

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == LoadCheckCommand {
		os.Exit(LoadCheckMain(os.Args[2:], os.Stdout))
	}
	m.Run()
}

func TestLoadCheck(t *testing.T) {
	lib := t.TempDir()
	if out, err := exec.Command("gcc", "-shared", "-fPIC", "-o", lib+"/libcuda.so.1", "testdata/libcuda.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	hostObject := host{t, lib}.read("libcuda.so.1")
	for name, c := range map[string]struct {
		cards, programs, loads, module string
		status                         LoadStatus
		detail                         string
	}{
		"loads":               {h100, "", "GPU-a-90, 3\n", "90 0", Loaded, ""},
		"on the second GPU":   {h100 + a100, "", "", "80 0", Loaded, ""},
		"refused":             {h100 + a100, "", "", "80 200", Failed, "CUDA_ERROR_INVALID_IMAGE: its text"},
		"unknown error":       {h100, "", "", "90 7777", Failed, "7777"},
		"for another GPU":     {h100, "", "", "80 0", Failed, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
		"out of memory":       {h100, "", "", "90 2", Skipped, "CUDA_ERROR_OUT_OF_MEMORY"},
		"no GPU":              {"", "", "", "90 0", Skipped, "no NVIDIA GPU"},
		"a program runs":      {h100, "GPU-a-90, 4242\n", "", "90 0", Skipped, "busy"},
		"a hidden program":    {h100, "", "GPU-a-90, 98\n", "90 0", Skipped, "busy"},
		"another GPU is busy": {h100 + a100, "GPU-a-90, 4242\n", "", "80 0", Loaded, ""},
		"the fitting one is":  {h100 + a100, "GPU-a-90, 4242\n", "", "90 0", Skipped, "idle GPUs"},
		"a host object":       {h100, "", "", hostObject, Skipped, "only cubins"},
		"the driver crashes":  {h100, "", "", "abort", "", ""},
	} {
		h := newHost(t, c.cards)
		h.write("programs", c.programs)
		h.write("loads", c.loads)
		var gpus []string
		for line := range strings.Lines(c.cards) {
			gpus = append(gpus, strings.Split(line, ",")[0])
		}
		env := h.env("LD_LIBRARY_PATH="+lib, "FAKE_GPUS="+strings.Join(gpus, ","), "CUDA_MODULE_LOADING=LAZY", "GORACE=atexit_sleep_ms=0")
		got, err := LoadCheck(t.Context(), self, h.write("a b.cubin", c.module), env)
		if got.Status != c.status || !strings.Contains(got.Detail, c.detail) || (err != nil) != (c.status == "") {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}
