package nvcc

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kdev-tools/kdev/internal/toolchain"
)

// summary words what parsing concluded, with paths from dir.
func summary(dir string, job *toolchain.Job) string {
	text := fmt.Sprintf("%s -> %s %v %v", job.Source, job.Output, job.Targets, job.Args)
	for label, value := range []string{job.Depfile, job.Bypass, job.Uncacheable} {
		if value != "" {
			text += "; " + []string{"depfile", "bypass", "uncacheable"}[label] + ": " + value
		}
	}
	if job.Relocatable {
		text += "; relocatable"
	}
	return strings.ReplaceAll(text, dir+"/", "")
}

func TestParse(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"flags": "\ufeff-DA\r\n-O2", "outputs": "-o b.o -O2"} {
		if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ line, env, want string }{
		{line: "-cubin -arch=sm_90 a.cu", want: "a.cu -> a.cubin [sm_90] [-cubin -arch=sm_90 a.cu]"},
		{line: "--compile --output-file=x/b.o --gpu-architecture sm_80 a.cu", want: "a.cu -> x/b.o [sm_80] [--compile --gpu-architecture sm_80 a.cu]"},
		{line: "-c -gencode=arch=compute_90,code=[sm_90,compute_90] a.cu", want: "a.cu -> a.o [sm_90] [-c -gencode=arch=compute_90,code=[sm_90,compute_90] a.cu]"},
		{line: "-dc -x cu a.cpp -MD -MT t -o b.o", want: "a.cpp -> b.o [] [-dc -x cu a.cpp]; depfile: b.d; relocatable"},
		{line: "-c -t4 -lineinfo a.cu", want: "a.cu -> a.o [] [-c -lineinfo a.cu]"},
		{line: "-c a.cu", env: "NVCC_APPEND_FLAGS=--threads 4 -arch=sm_90", want: "a.cu -> a.o [sm_90] [-c a.cu]"},
		{line: "-c a.cu", env: "NVCC_PREPEND_FLAGS=-keep", want: "a.cu -> a.o [] [-c a.cu]; bypass: the environment names extra outputs"},
		{line: "-c -optf flags a.cu", want: "a.cu -> a.o [] [-c -optf flags a.cu]"},
		{line: "-c -optf outputs a.cu", want: "a.cu -> b.o [] [-c -O2 a.cu]"},
		{line: "-O3 a.cu -lcublas -L lib -o app", want: "a.cu -> a.o [] [-O3 a.cu -c]; bypass: it also links"},
		{line: "-c a.cu b.cu", want: "a.cu -> a.o [] [-c a.cu]; bypass: it has several inputs"},
		{line: "-c -MD -MT x -MT y a.cu", want: "a.cu -> a.o [] [-c a.cu]; depfile: a.d; bypass: -MT is given twice"},
		{line: "-c -Xcompiler -fmodules a.cu", want: "a.cu -> a.o [] [-c -Xcompiler -fmodules a.cu]; uncacheable: -fmodules hides which headers are read"},
		{line: "-c -DV=$(date) a.cu", want: "a.cu -> a.o [] [-c -DV=$(date) a.cu]; uncacheable: nvcc runs a shell command in its arguments"},
		{line: "-E a.cu"}, {line: "--version"}, {line: "-c a.cpp"}, {line: "a.o -o app"}, {line: "-dlink a.o"},
	} {
		job, err := Family{}.Parse(toolchain.Command{Dir: dir, Args: strings.Fields("nvcc " + c.line), Env: []string{c.env}})
		got := ""
		if err == nil {
			got = summary(dir, job)
		} else if !errors.Is(err, toolchain.ErrNotKernel) {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s %s\n got %s\nwant %s", c.env, c.line, got, c.want)
		}
	}
}

func TestTheSearchPathFollowsListsAndTheHostCompiler(t *testing.T) {
	job, err := Family{}.Parse(toolchain.Command{Dir: "/p", Args: strings.Fields("nvcc -c -Ia,b -isystem=s -Xcompiler -iquote,q -DX=1,Y -UY a.cu"), Env: []string{"CPATH=/c"}})
	if err != nil {
		t.Fatal(err)
	}
	const want = "{[{/p/q -iquote q}] [{/p/a -Ia} {/p/b -Ib} {/c CPATH} {/p/s -isystem s}] [] [X=1]}"
	if got := fmt.Sprint(job.Search); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
