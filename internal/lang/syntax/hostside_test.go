package syntax

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/sys/digest"
)

func TestWhichEditsReachTheHostSide(t *testing.T) {
	const source = `namespace n {
constexpr int BLOCK = 256; constexpr int GRID = BLOCK / 4; constexpr float GAIN = 1.5f; static const int UNROLL = 41;
const int started = start(42);
struct Params { int n = 43; static constexpr bool value = true; public: DEVICE int twice() const { return n * 44; } HOST DEVICE int operator()() { return 45; } };
static inline DEVICE float helper(float x) { return x * GAIN + 46; }
inline HOST DEVICE int rounded(int n) { return n + 47; }
inline HOST DEVICE int unused(int n) { return n + 48; }
DEVICE int table[2] = {49, 50};
template <int N = 51> GLOBAL void __attribute__((launch_bounds(52))) k(float *x, Params p) { if (p.n) { *x = helper(53) + UNROLL + unused(BLOCK); } }
}
int main() { auto f = [=] DEVICE (int) { return 54; }; const int ignored = launch(55); k<<<rounded(GRID), 56>>>(0, {}); check(11); }`
	sum := func(text string) digest.Sum {
		var h HostSide
		h.Add([]byte(strings.NewReplacer("GLOBAL", "__attribute__((global))", "DEVICE", "__attribute__((device))", "HOST", "__attribute__((host))").Replace(text)), 1)
		return h.Sum()
	}
	for _, c := range []struct {
		old, new string
		reaches  bool
	}{
		{"1.5f", "2.5f", false}, {"41", "0", false}, {"44", "0", false}, {"46", "0", false}, {"48", "0", false}, {"53", "0", false},
		{"DEVICE int table", "template <class T> DEVICE T more() { return 0; } DEVICE int table", false},
		{"check(11)", "/* moved */\ncheck(12)", false},
		{"256", "0", true}, {"/ 4", "/ 2", true}, {"42", "0", true}, {"43", "0", true}, {"true", "false", true}, {"45", "0", true}, {"47", "0", true},
		{"51", "0", true}, {"float *x,", "double *x,", true}, {"54", "0", true}, {"55", "0", true}, {"56", "0", true}, {"check(11)", "check(12)", true},
	} {
		if got := sum(strings.Replace(source, c.old, c.new, 1)) != sum(source); got != c.reaches {
			t.Errorf("%s to %s: reaches the host: %v", c.old, c.new, got)
		}
	}
}

func TestTheHostsOwnBranchesCountWhereNoPassReadsThem(t *testing.T) {
	sum := func(a, b string) digest.Sum {
		var h HostSide
		h.AddHostBranches([]byte("#if !defined(__CUDA_ARCH__)\n#if X\n#endif\n" + a + "\n#endif\n#if Y\n" + b + "\n#endif\n"))
		return h.Sum()
	}
	if sum("1", "1") == sum("2", "1") || sum("1", "1") != sum("1 // note", "2") {
		t.Error("only the first branch is the host's")
	}
}
