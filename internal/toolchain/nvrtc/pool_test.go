package nvrtc

import (
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

func (t *tree) withPool() *Pool {
	t.pool = NewPool(store)
	t.Cleanup(t.pool.Close)
	return t.pool
}

// expectWarm also checks whether a precompiled header served.
func (t *tree) expectWarm(source string, want model.Outcome, warm bool) *engine.Result {
	t.Helper()
	pool := t.pool
	result := t.expect(source, want)
	pool.mu.Lock()
	used := len(pool.warm) == 1 && pool.warm[0].wanted
	clear(pool.slow) // A busy machine must not change the path taken.
	pool.mu.Unlock()
	if used != warm {
		t.Errorf("used a precompiled header: %v, want %v", used, warm)
	}
	pool.Idle(t.Context())
	return result
}

func TestPrecompiledHeadersFollowEveryEdit(t *testing.T) {
	const top = "// One.\n#if __has_include(\"extra.h\")\n#define EXTRA 100\n#else\n#define EXTRA 0\n#endif\n#include <big.h>\n#include \"own.h\""
	tr := newTree(t, files{"k.cu": kernel(top, "V"), "two é/big.h": heavy("#define BIG 1"), "own.h": "#define V (BIG + EXTRA)\n"})
	pool := tr.withPool()
	tr.expectWarm("k.cu", model.Compiled, false)
	for _, step := range []struct {
		name, source string
		edit         files
		want         model.Outcome
		warm         bool
	}{
		{"a comment, against a cold result", "k.cu", files{"k.cu": kernel("// Two.\n"+top, "V")}, model.Cutoff, true},
		{"the source", "k.cu", files{"k.cu": kernel(top, "V + __LINE__")}, model.Compiled, true},
		{"a header after the prefix", "k.cu", files{"own.h": "#define V (BIG + EXTRA + 10)\n"}, model.Compiled, true},
		{"another kernel", "other.cu", files{"other.cu": kernel("/* Three. */ "+top, "V * 2")}, model.Compiled, true},
		{"a header in the prefix", "k.cu", files{"two é/big.h": heavy("#define BIG 2")}, model.Compiled, false},
		{"a shadow over it", "k.cu", files{"one/big.h": heavy("#define BIG 3")}, model.Compiled, false},
		{"a probed header", "k.cu", files{"extra.h": ""}, model.Compiled, false},
	} {
		t.Log(step.name)
		tr.write(step.edit)
		tr.expectWarm(step.source, step.want, step.warm)
	}

	tr.write(files{"k.cu": kernel(top, "missing")})
	if log := string(tr.expectWarm("k.cu", model.Compiled, true).Log()); !strings.HasPrefix(log, "k.cu(9): error") {
		t.Errorf("the error is not on its line:\n%s", log)
	}
	pool.warm[0].Kill()
	tr.write(files{"k.cu": kernel(top, "7")})
	tr.expectWarm("k.cu", model.Compiled, false)
}
