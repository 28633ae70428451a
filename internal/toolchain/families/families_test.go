package families

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang"
)

func TestShadersGoToTheCompilerThatIsInstalled(t *testing.T) {
	program, err := exec.LookPath("glslangValidator")
	dir := t.TempDir()
	if err != nil || os.Symlink(program, filepath.Join(dir, "glslangValidator")) != nil {
		t.Fatal("cannot link glslangValidator:", err)
	}
	for path, want := range map[string]string{os.Getenv("PATH"): "glslc", dir: "glslang", t.TempDir(): "glslc"} {
		family, err := Choose(lang.HLSL, "", []string{"PATH=" + path})
		if err != nil || family.Info().Name != want {
			t.Errorf("with PATH=%s: got %v, %v; want %s", path, family, err, want)
		}
	}
}
