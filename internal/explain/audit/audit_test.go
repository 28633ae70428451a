package audit

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/gpubin"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain/jit"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// binaryOf reads "f=1 g=2@sm_80 data": functions with their code, and words that only the whole hash sees.
func binaryOf(text string) *gpubin.Binary {
	code := &gpubin.Binary{Hash: digest.OfFields(text)}
	for word := range strings.FieldsSeq(text) {
		word, arch, _ := strings.Cut(word, "@")
		if name, body, isFunction := strings.Cut(word, "="); isFunction {
			code.Functions = append(code.Functions, model.Function{Name: name, Symbol: name, Arch: arch, Hash: digest.OfFields(body)})
		}
	}
	return code
}

func TestOutdated(t *testing.T) {
	for name, c := range map[string]struct {
		file, old, now, variant string
		want                    bool
	}{
		"a changed function":             {file: "f=1", old: "f=1", now: "f=2", want: true},
		"in a library":                   {file: "f=1 x=9", old: "f=1", now: "f=2", want: true},
		"beside one with other flags":    {file: "f=1 g=7", old: "f=1 g=1", now: "f=2 g=1", want: true},
		"an added function":              {file: "f=1 x=9", old: "f=1", now: "f=1 g=1", want: true},
		"a removed function":             {file: "f=1 g=1", old: "f=1 g=1", now: "f=1", want: true},
		"data alone":                     {file: "f=1 one", old: "f=1 one", now: "f=1 two", want: true},
		"no entry point":                 {file: "one", old: "one", now: "two", want: true},
		"current":                        {file: "f=2", old: "f=1", now: "f=2"},
		"other flags":                    {file: "f=7", old: "f=1", now: "f=2"},
		"only an unchanged one matches":  {file: "f=7 g=1", old: "f=1 g=1", now: "f=2 g=1"},
		"the changed one is not there":   {file: "g=1", old: "f=1 g=1", now: "f=2 g=1"},
		"moved to another source":        {file: "f=1 g=1 x=9", old: "f=1 g=1", now: "f=1"},
		"the target was changed":         {file: "f=1@a", old: "f=1@a", now: "f=1@b"},
		"a target was added":             {file: "f=1@a", old: "f=1@a", now: "f=1@a f=1@b"},
		"another variant's present":      {file: "f=1 one", old: "f=1 one", now: "f=2", variant: "f=1 two"},
		"a variant without the addition": {file: "f=1", old: "f=1", now: "f=1 g=1", variant: "f=1"},
	} {
		now := binaryOf(c.now)
		comparison := newComparison(binaryOf(c.file))
		comparison.addToday(now)
		comparison.addToday(binaryOf(c.variant))
		if _, got := comparison.outdated(binaryOf(c.old), now); got != c.want {
			t.Errorf("%s: outdated is %t", name, got)
		}
	}
}

func TestCacheLayouts(t *testing.T) {
	for _, c := range []struct{ variable, path, want string }{
		{"", "/h/.cupy/kernel_cache/ab12.cubin", "CuPy"},
		{"", "/h/.cupy/kernel_cache/ab12.cubin.cu", ""},
		{"CUPY_CACHE_DIR", "/o [1]/ab12.hsaco", "CuPy"},
		{"CUPY_CACHE_DIR", "/h/.cupy/kernel_cache/ab12.cubin", ""},
		{"", "/h/.cache/torch_extensions/py312_cu130/ops/ops.so", "PyTorch"},
		{"XDG_CACHE_HOME", "/o [1]/torch_extensions/py312_cu130/ops/ops.so", "PyTorch"},
		{"TORCH_EXTENSIONS_DIR", "/o [1]/ops/ops_v1.so", "PyTorch"},
		{"", "/h/.cache/flashinfer/0.5.2/90a/cached_ops/norm/norm.so", "FlashInfer"},
		{"FLASHINFER_WORKSPACE_BASE", "/o [1]/.cache/flashinfer/90/cached_ops/norm/norm.so", "FlashInfer"},
		{"", "/p/flashinfer/data/aot/norm/norm.so", "FlashInfer"},
		{"", "/p/aiter/jit/module_norm.so", "aiter"},
		{"AITER_JIT_DIR", "/o [1]/module_norm.so", "aiter"},
		{"AITER_ROOT_DIR", "/o [1]/build/pa_ab12/lib.so", "aiter"},
		{"MORI_JIT_CACHE_DIR", "/o [1]/gfx942_mlx5_fab12/cd34/ep.hsaco", "mori"},
		{"", "/h/.deep_gemm/cache/kernel.gemm.ab12/kernel.cubin", "DeepGEMM"},
		{"DG_JIT_CACHE_DIR", "/o [1]/cache/kernel.gemm.ab12/kernel.cubin", "DeepGEMM"},
		{"DG_JIT_CACHE_DIR", "/o [1]/tmp/ab12/kernel.cubin", ""},
		{"", "/h/.cache/hashcat/kernels/m00000_a0-pure.ab12.kernel", "hashcat"},
	} {
		got := ""
		for _, cache := range jit.Known([]string{"HOME=/h", c.variable + "=/o [1]"}, "/p") {
			if workspace.MatchesAny(cache.Globs, c.path) {
				got = cache.Name
			}
		}
		if got != c.want {
			t.Errorf("with %q, %s belongs to %q, not %q", c.variable, c.path, got, c.want)
		}
	}
}

func TestSiblings(t *testing.T) {
	for _, c := range []struct {
		x, y string
		want bool
	}{
		{"/jit/0a1b2c3d/k.cubin", "/jit/4e5f6a7b/k.cubin", true},
		{"/jit/k_0a1b2c3d.cubin", "/jit/k_4e5f6a7b.cubin", true},
		{"/jit/node1/k.cubin", "/jit/node2/k.cubin", false},
		{"/jit/k.1024.cubin", "/jit/k.2048.cubin", false},
		{"/jit/0a1b2c3d/k.cubin", "/jit/4e5f6a7b/l.cubin", false},
		{"/jit/gfx942_f0a1b2c3d/0a1b2c3d/k.hsaco", "/jit/gfx942_f4e5f6a7b/4e5f6a7b/k.hsaco", false},
	} {
		if got := siblings(&target{path: c.x}, &target{path: c.y}); got != c.want {
			t.Errorf("%s and %s: %t", c.x, c.y, got)
		}
	}
}
