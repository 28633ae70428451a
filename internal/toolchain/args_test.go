package toolchain

import (
	"strings"
	"testing"
)

func TestRetargetChangesOptionsAndNoFileName(t *testing.T) {
	for _, c := range []struct{ args, from, to, want string }{
		{"-cubin -arch=sm_80 k.cu", "sm_80", "compute_90", "-ptx -arch=sm_90 k.cu"},
		{"-gencode arch=compute_80,code=sm_80 -Ism_80/inc gemm.sm_80.cu", "sm_80", "sm_90a", "-gencode arch=compute_90a,code=sm_90a -Ism_80/inc gemm.sm_80.cu"},
		{"--offload-arch=gfx90a -Igfx90a/inc gemm_gfx90a.hip", "gfx90a", "gfx942", "--offload-arch=gfx942 -Igfx90a/inc gemm_gfx90a.hip"},
		{"-m kdev_triton gfx90a/k.py --arch=gfx90a", "gfx90a", "gfx942", "-m kdev_triton gfx90a/k.py --arch=gfx942"},
	} {
		args := strings.Fields(c.args)
		if Retarget(args, c.from, c.to); strings.Join(args, " ") != c.want {
			t.Errorf("%s for %s: got %q", c.args, c.to, args)
		}
	}
}
