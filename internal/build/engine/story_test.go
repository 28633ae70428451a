package engine_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
)

var storyCompilers = flag.String("compilers", "nvcc,clang", "the compilers that play the stories: nvcc, hipcc, clang")

// story is a tree that is built, edited, and built again. A clean compile judges each edit.
type story struct {
	name  string
	tree  files  // without k.cu, it gets one that includes c.h
	flags string // "host:" hands one to the preprocessor, through -Xcompiler for nvcc
	setup []string
	edits []string // scripts for lab.shell
	only  string   // "nvcc", or "clang" for both Clang and hipcc
}

func edits(scripts ...string) []string { return scripts }

// including is a kernel that takes V from a header, named with its quotes or brackets.
func including(header string) string { return "#include " + header + "\n" + kernel }

const one, two = "#define V 1\n", "#define V 2\n"

func (s story) lab(t *testing.T, c compiler) *lab {
	var flags []string
	for _, word := range strings.Fields(s.flags) {
		word, host := strings.CutPrefix(word, "host:")
		if host && c.name == "nvcc" {
			word = "-Xcompiler=" + word
		}
		flags = append(flags, word)
	}
	l := newLab(t, c, s.tree, flags...)
	for i, arg := range l.args {
		l.args[i] = strings.ReplaceAll(arg, "$PWD", l.root)
	}
	if s.tree["k.cu"] == "" {
		l.write("k.cu", including(`"c.h"`))
	}
	for _, script := range s.setup {
		l.shell(script)
	}
	return l
}

// play runs the stories, and hands check each edit's result with the verdicts around it.
func play(t *testing.T, stories []story, check func(l *lab, edit string, result *engine.Result, before, after verdict)) {
	t.Parallel()
	for _, c := range []compiler{nvcc, hipcc, clang} {
		for _, s := range stories {
			if !slices.Contains(strings.Split(*storyCompilers, ","), c.name) || s.only != "" && (s.only == "nvcc") != (c.name == "nvcc") {
				continue
			}
			t.Run(c.name+"/"+s.name, func(t *testing.T) {
				l, made := s.lab(t, c), time.Now()
				t.Parallel()
				waitUntilTrusted(made)
				first := l.build()
				before := l.seen(first)
				if first.Status != engine.Good && !strings.Contains(s.name, "error") {
					t.Fatalf("the first build failed:\n%s", first.Log())
				}
				for _, edit := range s.edits {
					l.shell(edit)
					result, after := l.agreeWithCompiler(edit)
					check(l, edit, result, before, after)
					before = after
				}
			})
		}
	}
}

// waitUntilTrusted lets files grow old enough for their status to stand for their content,
// which is the rung that can least afford a mistake.
func waitUntilTrusted(made time.Time) { time.Sleep(time.Until(made.Add(2100 * time.Millisecond))) }

func changesTheCode(l *lab, edit string, _ *engine.Result, before, after verdict) {
	if before.code == after.code {
		l.t.Errorf("%s: the story proves nothing, since the machine code stays the same", edit)
	}
}

func costsNoCompile(l *lab, edit string, result *engine.Result, _, _ verdict) {
	if result.Outcome == model.Compiled {
		l.t.Errorf("%s: a needless compile (%s)", edit, result.Reason)
	}
}
