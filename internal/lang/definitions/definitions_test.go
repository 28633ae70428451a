package definitions

import (
	"fmt"
	"testing"
)

func TestIn(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"a.cu", "__global__ void k(int);\nvoid host() {\n  k<<<1, 1>>>(f(2));\n  if (k(1)) {}\n  return k(1);\n}", "[]"},
		{"a.cu", "template <int N>\n__global__ void __launch_bounds__(256)\nk(int (*f)(int),\n  int n) {\n  {}\n}", "[{3 6}]"},
		{"a.cu", "template <> __global__ void ns::k<4, A<2>>(int) noexcept {}\n// void k() {}\n#define M void k() {}", "[{1 1}]"},
		{"a.cu", "#if A\r\nvoid k() {}\r\n#else\r\nvoid k() {\r\n}\r\n#endif", "[{2 2} {4 5}]"},
		{"a.cl", "KERNEL_FQ void k (KERN_ATTR ())\n{", "[{1 2}]"},
		{"a.py", "@triton.jit\ndef k(\n    x,\n):\n    pass\n\n# c\nk(1)", "[{2 5}]"},
	} {
		if got := fmt.Sprint(In(c.file, []byte(c.text))["k"]); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}
