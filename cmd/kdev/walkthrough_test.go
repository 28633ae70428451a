package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestWalkthroughs follows each page in an empty folder. A block after a line such as "`a.cu`:" is a file.
// In a console block, each command must succeed, and print what the lines below it show.
func TestWalkthroughs(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/walkthroughs/*.md") // The pattern is well formed.
	standIns, err := filepath.Abs("../../testdata/walkthroughs")
	if len(pages) == 0 || err != nil {
		t.Fatalf("found no walkthrough: %v", err)
	}
	blocks := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n")
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir, home := t.TempDir(), t.TempDir()
			path := os.Getenv("PATH")
			if python := os.Getenv("KDEV_TEST_TRITON"); python != "" && strings.Contains(string(text), "import triton") {
				path = filepath.Dir(python) + ":" + path
			}
			env := []string{"PATH=" + path, "HOME=" + home, "PYTHONPATH=" + standIns, "PYTHONDONTWRITEBYTECODE=1", "CUDA_VISIBLE_DEVICES=-1", "GORACE=atexit_sleep_ms=0"}
			ran := 0
			for _, block := range blocks.FindAllStringSubmatch(string(text), -1) {
				name, kind, content := block[1], block[2], block[3]
				if kind == "console" {
					for _, step := range strings.Split("\n"+content, "\n$ ")[1:] {
						followStep(t, dir, env, step)
						ran++
					}
				} else if name != "" {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			if ran == 0 {
				t.Error("the page has no command")
			}
		})
	}
}

func followStep(t *testing.T, dir string, env []string, step string) {
	t.Helper()
	command, shown, _ := strings.Cut(step, "\n")
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = dir, env
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	t.Logf("$ %s\n%s", command, output)
	for line := range strings.Lines(shown) {
		if line = strings.TrimSpace(line); !strings.Contains(string(output), line) {
			t.Errorf("%s did not print %q", command, line)
		}
	}
}
