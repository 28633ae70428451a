package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

// tellInPython is the story with modules for headers, and with a program that compiles the kernel for a build's command.
func (s *story) tellInPython() {
	python := os.Getenv("KDEV_TEST_TRITON")
	target := map[bool]string{true: "'hip', 'gfx90a', 64", false: "'cuda', 90, 32"}[strings.Contains(s.row.env, "gfx")]
	s.env = append(s.env, "PYTHONPATH=inc", "TRITON_CACHE_DIR="+s.TempDir(), "PATH="+os.Getenv("PATH")+":"+filepath.Dir(python))
	s.write("inc/v.py", "V = 2")
	s.write("inc/unused.py", "V = 9")
	s.write("src/main.py", "import triton, k\nif __name__ == '__main__':\n"+
		"    triton.compile(triton.compiler.ASTSource(k.scale, {'x': '*fp32'}), target=triton.backends.compiler.GPUTarget("+target+"))")
	listed := s.ask("status").Kernels
	s.see(canDiscover, len(listed) == 1 && listed[0].State == model.Unavailable && strings.Contains(listed[0].Reason, "`kdev run -- python src/main.py`"), "the function is listed")
	if _, ok := s.run("kdev", "run", "--no-observe", "--", python, "src/main.py"); !ok {
		s.Fatal("the program failed; KDEV_TEST_TRITON must name an interpreter with Triton: run .ci/install test")
	}
	s.cells[canDiscover], s.cells[canLaunch] = strings.Replace(s.cells[canDiscover], "yes", "by `kdev run`", 1), "no command"
	for module, want := range map[string]string{"inc/v.py": s.kernel + "\n", "inc/unused.py": ""} {
		out, _ := s.run("kdev", "affected", module)
		s.see(canGraph, string(out) == want, fmt.Sprintf("%s reaches %q, but %q", module, want, out))
	}

	s.build(model.Compiled, "nothing")
	s.build(model.Hit, "no edit")
	s.write("inc/v.py", "\ufeff'''Café.'''\n\nV = 2 # two")
	s.build(model.Cutoff, "a comment")
	s.why("inc/v.py", model.WhyCommentOnly)

	s.write(s.kernel, strings.Replace(s.row.source, "v.V", "v.V + 1", 1))
	functions := s.build(model.Compiled, "an edit").Functions
	s.see(canList, len(functions) == 1 && functions[0].Change == model.Changed && functions[0].Registers > 0, fmt.Sprint("scale changed in ", functions))
	s.why(s.kernel, model.WhyEffective)
	listings := s.ask("diff", s.kernel).Listings
	s.see(canDiff, len(listings) == 1 && listings[0].Added > 0, fmt.Sprint("one function differs, but ", listings))

	s.write("inc/v.py", "\nV = oops")
	s.fails("inc/v.py", 2, "oops")
	s.write("src/v.py", "V = 5")
	s.build(model.Compiled, "a module that hides another")
	s.write("inc/v.py", "V = 6")
	s.build(model.Hit, "an edit to a shadowed module")
	s.why("inc/v.py", model.WhyShadowed)
	_, verified := s.run("kdev", "build", "--verify")
	s.see(canCache, verified, "a clean compile gives the same code")
}
