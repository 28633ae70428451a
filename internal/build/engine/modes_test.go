package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

// These run with the toolkits' real headers, and compare depfiles byte for byte.
func TestEachKindOfOutputMatchesTheCompilers(t *testing.T) {
	for _, command := range []string{
		"nvcc -cubin -arch=sm_90 -MD -MF ../k.d",
		"nvcc -c -arch=sm_90 -MD -MP -MT target -MF ../k.d",
		"nvcc -dc -arch=sm_90 -MMD -MF ../k.d",
		"nvcc -ptx -arch=sm_90",
		"nvcc -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90",
		"hipcc --genco --offload-arch=gfx90a -include hip/hip_runtime.h -MD -MF ../k.d",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, compiler{args: strings.Fields(command)}, files{
				"k.cu":         "#include \"my dír/c.h\"\n#include <s.h>\n" + kernel,
				"my dír/c.h":   "#define V 1\n",
				"../out/s.h":   "",
				"../out/not.h": "",
			}, "-isystem", "../out")
			first, _ := l.agreeWithCompiler("at first")
			l.expect(first, engine.Good, model.Compiled)
			req := l.request()
			req.ForBuild = true
			hit := l.engine.NewChecker().Check(req)
			l.expect(hit, engine.Good, model.Hit)
			want, _ := os.ReadFile(filepath.Join(l.root, "../k.d"))
			if string(first.Depfile) != string(want) || string(hit.Depfile) != string(want) {
				t.Errorf("the depfile is\n%s\nand the compiler's is\n%s", hit.Depfile, want)
			}
			l.write("my dír/c.h", "\n#define V 1\n")
			l.expect(l.build(), engine.Good, model.Cutoff)
		})
	}
}
