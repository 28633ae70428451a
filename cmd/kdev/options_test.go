package main

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/gpubin"
)

var (
	optionDraws = flag.Int("options.draws", 3, "how many sets of options to try for each compiler")
	optionSeed  = flag.Uint64("options.seed", 1, "the seed of the draws")
)

// TestConformanceOfOptions draws options from each compiler's own help. With them, kdev cc must do
// what the plain compiler does, on a miss and then on a hit.
func TestConformanceOfOptions(t *testing.T) {
	t.Parallel()
	const (
		cuda   = "#include \"v.h\"\nint f(int x) { int unused; return x; }\n__attribute__((global)) void k(float *x) { *x *= V; }\n"
		shader = "#version 450\nlayout(binding = 0) buffer B { float x; };\nvoid main() { x *= 2; }\n"
	)
	for _, c := range []struct{ line, help, file, source string }{
		{"nvcc -c -arch=sm_90", "nvcc", "k.cu", cuda},
		{"clang++-19 -nogpuinc -nogpulib --offload-arch=gfx90a --cuda-device-only -S", "clang++-19", "k.hip", cuda},
		{"hipcc -nogpuinc -nogpulib --offload-arch=gfx90a --genco", "clang++-15", "k.hip", cuda},
		{"glslc", "glslc", "k.comp", shader},
		{"glslangValidator -V", "glslangValidator", "k.comp", shader},
	} {
		t.Run(strings.Fields(c.line)[0], func(t *testing.T) {
			t.Parallel()
			options, random := optionsInHelp(t, c.help), rand.New(rand.NewPCG(*optionSeed, 0))
			s := newStory(t, compilerRow{env: "HIP_PLATFORM=amd", file: "unused"})
			inputs := map[string]string{c.file: c.source, "v.h": "#define V 2\n", "kdev.toml": ""}
			for range *optionDraws {
				args := strings.Fields(c.line)
				for range 1 + random.IntN(2) {
					forms := options[random.IntN(len(options))]
					args = append(args, strings.Fields(forms[random.IntN(len(forms))])...)
				}
				s.compareWithPlain(inputs, append(args, c.file, "-o", "out/k.out"))
			}
		})
	}
}

// optionsInHelp lists a compiler's options, each in the forms that its help suggests.
func optionsInHelp(t *testing.T, compiler string) (options [][]string) {
	help, _ := exec.CommandContext(t.Context(), compiler, "--help").Output() // Some exit 1 after giving it.
	pattern := regexp.MustCompile(`(?m)^ {0,2}(--?[a-zA-Z][\w+.-]*)(?:([= ]?)(<[^>\n]*>|\{[^}\n]*\}))?`)
	for _, match := range pattern.FindAllStringSubmatch(string(help), -1) {
		values := []string{""}
		if choices, ok := strings.CutPrefix(match[3], "{"); ok {
			values = strings.Split(strings.TrimSuffix(choices, "}"), "|")
		} else if match[3] != "" {
			values = []string{"1", "64", "extra.txt", "out"}
		}
		var forms []string
		for _, value := range values {
			forms = append(forms, match[1]+match[2]+value)
		}
		options = append(options, forms)
	}
	if len(options) < 20 {
		t.Fatalf("found only %d options in the help of %s", len(options), compiler)
	}
	return options
}

// effects is all that a build can tell of a command: its ending, and each file afterwards.
type effects map[string]string

// madeUp matches what differs between two runs of one compiler: temporary names, and times.
var madeUp = regexp.MustCompile(`\S*(tmpxft_|-[0-9a-f]{6}\b)\S*|\b\d+\.\d+\b|0x[0-9a-f]{8,}`)

// unitID is a name that Clang derives from the whole command line. Commands with the same steps share a result.
var unitID = regexp.MustCompile(`__hip_cuid_\w+`)

func (s *story) effectsOf(inputs map[string]string, args []string) effects {
	if err := os.RemoveAll(s.root); err != nil {
		s.Fatal(err)
	}
	s.write("out/.keep", "")
	for name, text := range inputs {
		s.write(name, text)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(s.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.root, s.env, &stdout, &stderr
	_ = cmd.Run() // The exit code is among the effects.
	found := effects{"exit code": fmt.Sprint(cmd.ProcessState.ExitCode()), "stdout": madeUp.ReplaceAllString(stdout.String(), "#"), "stderr": madeUp.ReplaceAllString(stderr.String(), "#")}
	_ = filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error {
		name := madeUp.ReplaceAllString(strings.TrimPrefix(path, s.root), "#")
		content, _ := os.ReadFile(path) // A folder has none.
		found["has "+name], found["bytes of "+name] = "yes", unitID.ReplaceAllString(string(content), "")
		if strings.HasPrefix(string(content), "\x7fELF") && slices.Contains(args, "nvcc") {
			delete(found, "bytes of "+name) // Its symbols are named after temporary files.
		}
		if code, err := gpubin.ReadFile(path); err == nil {
			found["machine code of "+name] = code.Hash.String()
		}
		return nil
	})
	return found
}

// compareWithPlain skips an effect only if the plain compiler does not repeat it either.
func (s *story) compareWithPlain(inputs map[string]string, args []string) {
	want := s.effectsOf(inputs, args)
	var again effects
	for _, call := range []string{"miss", "hit"} {
		got := s.effectsOf(inputs, append([]string{"kdev", "cc"}, args...))
		for _, what := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))))) {
			if got[what] != want[what] && again == nil {
				again = s.effectsOf(inputs, args)
			}
			if got[what] != want[what] && again[what] == want[what] {
				s.Errorf("%s: on the %s, %s differs:\nkdev cc: %.200q\nplain:   %.200q", strings.Join(args, " "), call, what, got[what], want[what])
			}
		}
	}
}
