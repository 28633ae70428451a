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

func TestProgramsAreKnownByName(t *testing.T) {
	for program, want := range map[string]string{
		"/opt/cuda/bin/nvcc": "nvcc", "nvcc-12": "", "hipcc.pl": "hipcc", "xcrun": "metal", "nvrtc": "nvrtc", "glslang": "glslang", "glslc": "glslc",
		"clang": "clang", "clang++-19.1": "clang", "clang15": "clang", "amdclang++": "clang", "aarch64-linux-android21-clang++": "clang",
		"clang-format": "", "clang-tidy-19": "", "clangd": "", "myclang": "", "gcc": "",
	} {
		got := ""
		if family, known := Of(program); known {
			got = family.Info().Name
		}
		if got != want {
			t.Errorf("%s is of the family %q, want %q", program, got, want)
		}
	}
}
