package clang

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/build/record"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/digest"
	"github.com/kdev-tools/kdev/internal/toolchain"
	"github.com/kdev-tools/kdev/internal/toolchain/toolchaintest"
)

// spy is a family whose compiles run inside a test's function.
type spy struct {
	toolchain.Family
	around func(s *session, compile func())
}

type spySession struct {
	toolchain.Session
	around func(compile func())
}

func spyOn(job *toolchain.Job, around func(s *session, compile func())) {
	job.Family = spy{job.Family, around}
}

func (s spy) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	inner := s.Family.Open(job, build).(*session)
	return spySession{inner, func(compile func()) { s.around(inner, compile) }}
}

// Preprocess lets a head start end first, as it may on a busy machine.
func (s spySession) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	pre, err := s.Session.Preprocess(ctx)
	if ahead := s.Session.(*session).ahead; ahead != nil {
		<-ahead.done
	}
	return pre, err
}

func (s spySession) Compile(ctx context.Context) (out *toolchain.Outcome, err error) {
	s.around(func() { out, err = s.Session.Compile(ctx) })
	return out, err
}

// editor saves and builds kernels, and tells whether the compile that counted had to parse a header.
type editor struct {
	*toolchaintest.Tree
	line, header string // the command without its source, and the header to look out for
	saves        int
	ahead        bool // the last compile began beside the preprocessor
}

func (e *editor) save(name, source string) (job *toolchain.Job, result *engine.Result, parsed bool) {
	e.Helper()
	e.saves++
	e.Write(toolchaintest.Files{name: source + "__attribute__((global)) void mark(int *x) { *x = " + strconv.Itoa(e.saves) + "; }\n"})
	job = jobOf(e.Tree, e.line+" "+name)
	spyOn(job, func(s *session, compile func()) {
		compile()
		list, _ := os.ReadFile(s.passFile(0, ".headers"))
		parsed, e.ahead = strings.Contains(string(list), e.header), s.ahead != nil
	})
	result = e.Build(job, model.Compiled)
	return job, result, parsed
}

// expect saves k.hip, and compares the result with the plain compiler's.
func (e *editor) expect(source string, precompiled bool) {
	e.Helper()
	job, result, parsed := e.save("k.hip", source)
	if e.Agrees(job, result); parsed == precompiled {
		e.Fatalf("save %d: precompiled is %v, want %v", e.saves, !parsed, precompiled)
	}
}

const (
	includeLibrary = "#include <stdlibrary>\n"
	library        = "#pragma once\n#ifndef FACTOR\n#define FACTOR 2\n#endif\n#define LIBRARY 1\n" +
		"template <class T> __attribute__((device)) T grow(T x) { return x * FACTOR; }\n[[deprecated]] const int old = 1;\n"
	grows = "*x = grow(*x);"
)

// newEditor gives a project a small standard library. Two compiles of source have ordered its header.
func newEditor(t *testing.T, text, source string) *editor {
	e := &editor{Tree: newTree(t, toolchaintest.Files{"sys/stdlibrary": text, "five.h": "#define FACTOR 5"}), line: bareHIP + "--cuda-device-only -c -Wall -Ifirst -isystem sys -o out -MD", header: "stdlibrary"}
	for range 2 {
		if _, _, parsed := e.save("k.hip", source); !parsed {
			t.Fatal("the header was precompiled before anyone asked twice")
		}
	}
	return e
}

func TestPrecompiledHeaderFollowsTheDisk(t *testing.T) {
	source := kernel(includeLibrary, grows)
	e := newEditor(t, library, source)
	e.expect(source, true)
	if e.expect(source, true); !e.ahead {
		t.Error("a header that served before gave no head start")
	}
	_, result, _ := e.save("k.hip", source)
	for f := range result.Record.Facts() {
		if f.Kind == record.Data && strings.HasSuffix(f.Path, "/k.hip") {
			t.Error("after a head start, the source's comments count")
		}
	}

	// The same size, and Clang itself does not look at the time.
	e.Write(toolchaintest.Files{"sys/stdlibrary": strings.Replace(library, "FACTOR 2", "FACTOR 3", 1)})
	e.expect(source, false)
	e.expect(source, true)

	e.Write(toolchaintest.Files{"first/stdlibrary": strings.Replace(library, "FACTOR 2", "FACTOR 4", 1)})
	e.expect(source, false)
	e.expect(source, false)
}

func TestPrecompiledHeaderChangesNothing(t *testing.T) {
	e := newEditor(t, library, kernel(includeLibrary, grows))
	e.Write(toolchaintest.Files{"own.h": "#ifndef OWN_H\n#define OWN_H\n" + includeLibrary + "#endif\n", "sys/stdmore": "const int more = 1;"})
	if _, _, parsed := e.save("other.hip", kernel(`#include "own.h"`, grows)); parsed {
		t.Error("another kernel, which includes it through a header, does not share it")
	}
	e.expect(kernel(includeLibrary+"#include <stdmore>", grows), true)
	e.expect(kernel(includeLibrary, "int unused;"), true)
	e.expect(kernel(includeLibrary, "*x = old;"), false) // A note tells how the library was included.
	e.expect(kernel(includeLibrary, "*x = grow(x);"), false)
	e.expect(kernel("const int first = 1;\n"+includeLibrary, "*x = first;"), false)
}

func TestMacrosBeforeThePrefix(t *testing.T) {
	for name, source := range map[string]string{
		"one that the header obeys": kernel("#define FACTOR 5\n"+includeLibrary, grows),
		"one that it defines":       kernel("#ifdef LIBRARY\n#define V 3\n#else\n#define V 4\n#endif\n"+includeLibrary, "*x *= V;"),
		"one in a header":           kernel("#include \"five.h\"\n"+includeLibrary, grows),
		"one for a warning":         kernel("#ifndef LIBRARY\n#warning early\n#endif\n"+includeLibrary, grows),
	} {
		t.Run(name, func(t *testing.T) { newEditor(t, library, source).expect(source, false) })
	}
}

func TestHeadersThatCannotBeShared(t *testing.T) {
	for name, text := range map[string]string{
		"warning":   "#warning old\n",
		"base file": "const int length = sizeof(__BASE_FILE__);\n",
		"time":      "const char *const when = __TIME__;\n",
	} {
		t.Run(name, func(t *testing.T) {
			source := kernel(includeLibrary, grows)
			newEditor(t, library+text, source).expect(source, false)
		})
	}
	t.Run("no guard", func(t *testing.T) {
		source := kernel(includeLibrary, "*x = V;")
		newEditor(t, "#ifdef V\n#undef V\n#define V 2\n#else\n#define V 1\n#endif\n", source).expect(source, false)
	})
}

// shelfSpy is a family that notes what its sessions order.
type shelfSpy struct {
	toolchain.Family
	toolchain.PCHCache
	key digest.Sum
}

func (s *shelfSpy) Open(job *toolchain.Job, build toolchain.BuildEnv) toolchain.Session {
	s.PCHCache, build.PCHs = build.PCHs, s
	return s.Family.Open(job, build)
}

func (s *shelfSpy) Request(ctx context.Context, key digest.Sum, recipe toolchain.PCHRecipe) func() {
	s.key = key
	return s.PCHCache.Request(ctx, key, recipe)
}

func (s *shelfSpy) filled() bool {
	_, found := s.Find(s.key)
	return found
}

func TestServerPrecompilesWhenIdle(t *testing.T) {
	e := &editor{Tree: newTree(t, nil), line: "hipcc --genco --offload-arch=gfx90a -o out -MD", header: "amd_hip_runtime.h"}
	defer e.Engine.UseIdleTime()()
	const source = "#include <hip/hip_runtime.h>\n__global__ void sum(float *x) { __shared__ float s[64]; s[threadIdx.x] = expf(*x);\n" +
		"__syncthreads(); assert(*x); atomicAdd(x, __shfl_down(s[3], 1)); }\n"
	e.Write(toolchaintest.Files{"k.hip": source})
	job := jobOf(e.Tree, e.line+" k.hip")
	shelf := &shelfSpy{Family: job.Family}
	job.Family = shelf
	e.Build(job, model.Compiled)
	for deadline := time.Now().Add(2 * time.Minute); !shelf.filled(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the header was never made")
		}
	}
	e.expect(source, true)
}
