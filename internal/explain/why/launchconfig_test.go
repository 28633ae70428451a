package why

import (
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
)

// In each source, 77 is the edited value. A launch that it reaches is on line 2.
func TestAHostEditThatReachesALaunch(t *testing.T) {
	for name, c := range map[string]struct {
		source  string
		reaches bool
	}{
		"in the launch":      {"int main() {\n k<<<1, 77>>>(); }", true},
		"a variable":         {"int main() { const int block = 77;\n k<<<1, block>>>(); }", true},
		"a dim3":             {"int main() { dim3 block(77, 2); int grid = n / block.x;\n k<<<grid, 1>>>(); }", true},
		"a macro":            {"#define BLOCK 77\nint main() { k<<<1, BLOCK>>>(); }", true},
		"a constant":         {"constexpr int bytes = 4 * 77;\nint main() { hipLaunchKernelGGL(k, 1, 1, bytes, 0); }", true},
		"an argument":        {"void run(float *x, int size) {\n k<<<1, size>>>(x); }\nint main() { run(0, 77); }", true},
		"a table":            {"void run(int size) {\n k<<<1, size>>>(); }\nint main() { int sizes[] = {32, 77}; int b = sizes[1]; run(b); }", true},
		"a result":           {"int pick() { return 77; }\nint main() { k<<<1, pick()>>>(); }", true},
		"a message":          {"int main() { int n = 77; printf(\"%d\", n);\n k<<<1, 1>>>(); }", false},
		"another's variable": {"void f() { int n = 77; }\nint main() { int n = 1; k<<<1, n>>>(); }", false},
		"another argument":   {"void run(int quiet, int size) {\n k<<<1, size>>>(); }\nint main() { run(77, 1); }", false},
	} {
		source := syntax.Parse("a.cu", []byte(c.source))
		var f model.Explanation
		edit := slices.IndexFunc(source.Tokens, func(token cpp.Token) bool { return token.Is("77") })
		searchIn(source, "").noteLaunchReached(&f, source.At(edit))
		if strings.Contains(f.Summary, "the launch at a.cu:2") != c.reaches {
			t.Errorf("%s: got %q", name, f.Summary)
		}
	}
}
