package lang

import "testing"

func TestDefinesKernel(t *testing.T) {
	for text, want := range map[string]bool{
		"__global__ void k() {}":                                       true,
		"__global__ void k();\nvoid run() {}":                          false,
		"#define MAKE(n) __global__ void n() {}\nMAKE(k)":              true,
		"#define KERNEL extern \"C\" __global__\r\nKERNEL void k() {}": true,
		"#define KERNEL __global__\nKERNEL void k();\nvoid run() {}":   false,
		"#define __global__\nvoid run() {}":                            false,
		"#ifdef __global__\n#endif\nvoid run() {}":                     false,
	} {
		if got := KernelMacros(nil).DefinesKernel([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
