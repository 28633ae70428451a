package launcher

import (
	"testing"

	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/families"
)

func TestWhichSourcesAreTemporary(t *testing.T) {
	for _, c := range []struct{ root, source, output, want string }{
		{"/home/p", "/tmp/tmpab_cd/k.cu", "/out/k", "/tmp/tmpab_cd"},
		{"/home/p", "/tmp/tmpab_cd/src/k.cu", "/out/k", "/tmp/tmpab_cd"},
		{"/home/p", "/var/tmp/myjit/a81f3c/k.cu", "/out/k", "/var/tmp/myjit/a81f3c"},
		{"/home/p", "/scratch/job/abc/k.cu", "/out/k", "/scratch/job/abc"},
		{"/home/p", "/home/.deep_gemm/tmp/1-2-3/k.cu", "/out/k", "/home/.deep_gemm/tmp/1-2-3"},
		{"/home", "/home/.deep_gemm/tmp/1-2-3/k.cu", "/out/k", "/home/.deep_gemm/tmp/1-2-3"},
		{"/tmp/work/p", "/tmp/work/jit-4711/k.cu", "/out/k", "/tmp/work/jit-4711"},
		{"/tmp/work/p", "/tmp/work/jit/k.cu", "/tmp/work/jit/k", "/tmp/work/jit"},
		{"/tmp/tmp123456", "/tmp/tmp123456/src/k.cu", "/tmp/tmp123456/src/k", ""},
		{"/tmp/tmp123456/build", "/tmp/tmp123456/src/k.cu", "/tmp/tmp123456/build/k", ""},
		{"/home/p", "/home/p/tmp/trial01/k.cu", "/out/k", ""},
		{"/home/p", "/home/lib/k.cu", "/home/lib/k", ""},
	} {
		job := &toolchain.Job{Source: c.source, Output: c.output}
		if got := (tempFolders{"/scratch/job"}).rendering(job, c.root); got != c.want {
			t.Errorf("%s of %s: got %q, want %q", c.source, c.root, got, c.want)
		}
	}
}

func TestWhichProjectACommandBelongsTo(t *testing.T) {
	tr := newTree(t, files{"src/a.cu": "", "../bare/src/a.cu": "", "../bare/build/Makefile": "", "../jit-4711/a.cu": ""})
	bare, jit := filesys.Real(tr.path("../bare")), filesys.Real(tr.path("../jit-4711"))
	for _, c := range []struct {
		name, dir, variable string
		args                []string
		want                record.PathMap
	}{
		{"by the source", "/", "", []string{tr.path("src/a.cu")}, record.PathMap{Root: tr.root}},
		{"by the variable", tr.root, "KDEV_ROOT=../bare", []string{"src/a.cu"}, record.PathMap{Root: bare}},
		{"by the current folder", bare, "", []string{"src/a.cu"}, record.PathMap{Root: bare}},
		{"above the build folder", bare + "/build", "", []string{bare + "/src/a.cu"}, record.PathMap{Root: bare}},
		{"a JIT's, by its folder", bare, "", []string{jit + "/a.cu"}, record.PathMap{Root: bare, Temp: jit}},
		{"a JIT's, by its headers", jit, "", []string{"a.cu", "-I", tr.path("src")}, record.PathMap{Root: tr.root, Temp: jit}},
	} {
		job, err := families.Parse(toolchain.Command{Dir: c.dir, Args: append([]string{"nvcc", "-c"}, c.args...), Env: []string{c.variable}})
		tr.must(err)
		if got := locate(tr.store, job).PathMap; got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
