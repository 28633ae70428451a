package why

import (
	"bytes"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/lang"
	"github.com/kdev-tools/kdev/internal/lang/cpp"
	"github.com/kdev-tools/kdev/internal/lang/syntax"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/project"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/workspace"
)

// preprocess stands in for a compiler's. It knows macros of one word, and conditions of one word.
func preprocess(src []byte, defines ...string) []byte {
	macros := map[string]string{}
	for _, define := range defines {
		name, value, _ := strings.Cut(define, "=")
		macros[name] = value
	}
	expand := func(word string) string {
		if value, defined := macros[word]; defined {
			return value
		}
		return word
	}
	var out bytes.Buffer
	var groups cpp.Conditionals
	t := syntax.Parse("", src)
	for _, u := range t.Units {
		words := strings.Fields(t.Spell(u.First, u.End) + " 0 0")
		groups.Step(u.Directive, func() cpp.Truth {
			if _, defined := macros[words[1]]; u.Directive == "ifdef" || u.Directive == "ifndef" {
				return cpp.TruthOf(defined == (u.Directive == "ifdef"))
			}
			return cpp.TruthOf(expand(words[1]) == "1")
		})
		switch {
		case groups.Active() != cpp.Yes:
		case u.Directive == "define":
			macros[words[1]] = t.Spell(u.First+3, u.End)
		case u.Directive == "":
			for _, token := range t.Tokens[u.First:u.End] {
				out.WriteString(expand(token.Text()) + " ")
			}
		}
	}
	return out.Bytes()
}

// surveyOf surveys a CUDA source with no compiler, so no test edit can be tried.
func surveyOf(source string, defines ...string) *survey {
	t := syntax.Parse("/p/a.cu", []byte(source))
	k := &project.Kernel{Name: "a.cu", Origin: model.Recorded, Job: &toolchain.Job{Language: lang.CUDA, Search: toolchain.Search{Defines: defines}}}
	q := &question{w: &workspace.Workspace{Options: workspace.Options{Root: "/p"}}, path: t.Path, shown: k.Name}
	s := &survey{experiment: &experiment{question: q, kernel: k, built: &workspace.Report{}}, subject: t, texts: []*syntax.File{t}, hasHost: true, probes: map[syntax.Site]probeResult{}}
	for i := range maxProbes {
		s.probes[syntax.Site{Token: i}] = undecided
	}
	for _, own := range []string{"__CUDA_ARCH__=900", "HOST"} {
		expanded := preprocess(marked(t, 0), append([]string{own}, defines...)...)
		s.passes = append(s.passes, s.read(toolchain.Pass{Host: own == "HOST", Text: ownWords(expanded, s.texts)}))
	}
	return s
}

// editedLine returns the tokens of the line that is marked as the edited one.
func editedLine(s *survey) syntax.Span {
	before, _, _ := bytes.Cut(s.subject.Src, []byte("// edited"))
	return s.subject.TokensAt(bytes.Count(before, []byte("\n")) + 1)
}

func TestWhyAnEditLeftTheCodeAlone(t *testing.T) {
	const kernel = "__global__ void k(int *p) { *p = N; }\n"
	for name, c := range map[string]struct {
		source, define string
		want           model.Verdict
		says           string
	}{
		"a default under -D":     {"#ifndef N\n#define N 1 // edited\n#endif\n" + kernel, "N=2", model.WhyMacroOverridden, "loses to -DN=2"},
		"a default, set earlier": {"#define N 2\n#ifndef N\n#define N 1 // edited\n#endif\n" + kernel, "", model.WhyMacroOverridden, "`#define N 2` at a.cu:1"},
		"a false condition":      {"#if FAST\nint x; // edited\n#endif\n", "FAST=0", model.WhyInactiveBranch, "FAST is 0"},
		"the other branch":       {"#if FAST\nint x;\n#else\nint y; // edited\n#endif\n", "FAST=1", model.WhyInactiveBranch, "the branch that is compiled, at a.cu:2"},
		"defined too late":       {"#ifdef FAST\nint x; // edited\n#endif\n#define FAST 1\n", "", model.WhyInactiveBranch, "move the definition of FAST at a.cu:4"},
		"the host's branch":      {"#ifndef __CUDA_ARCH__\nint f() { return 1; } // edited\n#endif\n", "", model.WhyHostOnly, "only when compiling for the host"},
		"a host function":        {"int f() {\n return 1; // edited\n}\n", "", model.WhyHostOnly, "the host function `f`"},
		"a host's constant":      {"const int n = 1; // edited\nint f() { return n; }\n", "", model.WhyHostOnly, "only host code uses"},
		"a host's macro":         {"#define M 1 // edited\nint f() { return M; }\n", "", model.WhyHostOnly, "no kernel uses M"},
		"an unused function":     {"__device__ int f() { return 1; } // edited\n" + kernel, "", model.WhyUnusedCode, "no entry point uses"},
		"a template":             {"template <int M> __global__ void t() {} // edited\n", "", model.WhyUnusedCode, "never instantiated"},
		"a used function":        {"__device__ int f() { return 1; } // edited\n" + kernel, "N=f", model.WhySameCode, "was compiled"},
		"a used macro":           {"#define N 1 // edited\n" + kernel, "", model.WhySameCode, "its new definition"},
	} {
		s := surveyOf(c.source, c.define)
		if got := s.explain(t.Context(), editedLine(s)); got.Verdict != c.want || !strings.Contains(got.Summary+" "+got.Fix, c.says) {
			t.Errorf("%s: got %s: %s; fix: %s", name, got.Verdict, got.Summary, got.Fix)
		}
	}
}

func TestTroubleAndThenTheLatestStageRanksHighest(t *testing.T) {
	for _, pair := range [][2]model.Verdict{
		{model.WhyCompileFailed, model.WhyEffective}, {model.WhyCompileFailed, model.WhyGeneratorDrift}, {model.WhyStaleConsumer, model.WhyEffective},
		{model.WhyEffective, model.WhyUnknown}, {model.WhyUnknown, model.WhySameCode}, {model.WhyMacroOverridden, model.WhyCommentOnly},
	} {
		if got := furthest([]model.Explanation{{Verdict: pair[1]}, {Verdict: pair[0]}}); got.Verdict != pair[0] {
			t.Errorf("%s outranks %s", pair[1], pair[0])
		}
	}
}

func TestStepsStopWhereTheEditDid(t *testing.T) {
	for want, e := range map[string]model.Explanation{
		"dnnnnnn": {Verdict: model.WhyUnchanged},
		"ppdnnnn": {Verdict: model.WhyMacroOverridden},
		"pppunnn": {Verdict: model.WhyUnknown, StuckAt: model.AtCompiled},
		"pppppuu": {Verdict: model.WhyEffective},
		"ppppppd": {Verdict: model.WhyStaleProcess, Delivered: true},
	} {
		got := ""
		for _, step := range stepsOf(e) {
			got += string(step.State[0])
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", e.Verdict, got, want)
		}
	}
}
