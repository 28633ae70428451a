package sources

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/kdev-tools/kdev/internal/build/cache"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/filesys"
	"github.com/kdev-tools/kdev/internal/workspace"
	"github.com/kdev-tools/kdev/rebuild"
)

// slowFiles learns of no result while its gate is locked.
type slowFiles struct {
	*files
	gate sync.Mutex
}

func (s *slowFiles) Handle(ctx context.Context, u rebuild.Update) {
	s.gate.Lock()
	defer s.gate.Unlock()
	s.files.Handle(ctx, u)
}

func TestASaveCountsBeforeTheGraphKnowsThatTheCompilerReadThatFile(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := filesys.Real(t.TempDir())
	write := func(name, text string) { must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o600)) }
	// The scanner does not paste tokens, so only the compiler knows which header this reads.
	source := func(number string) string {
		return "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n#define PASTE(a, b) NAME(a##b.h)\n" +
			"__attribute__((global)) void k(int *o) { *o =\n#include PASTE(a, " + number + ")\n; }\n"
	}
	write("kdev.toml", "[[kernel]]\nsrc = 'k.cu'\nflags = ['-D__CUDA_RUNTIME_H__']\n")
	write("k.cu", source("1"))
	write("a1.h", "1")
	write("a2.h", "2")
	store, err := cache.Open(t.TempDir())
	must(err)
	ws, err := workspace.Open(workspace.Options{Root: root, Store: store, Env: os.Environ(), Arch: []string{"sm_90"}})
	must(err)
	g := &generators{}
	g.files = &files{generators: g}
	slow := &slowFiles{files: g.files}
	loop, err := rebuild.Start(ws, rebuild.Options{Watch: true, Builder: &builder{warm: newWarmth(ws)}, Sources: []rebuild.Source{g, slow}})
	must(err)
	defer loop.Close()
	await := func(file string, compiles int) {
		t.Helper()
		for hang := time.After(time.Minute); ; {
			now, outdated := loop.Snapshot()
			if s := now.LastSave(); s.Stage == model.Done && len(s.Files) == 1 && s.Files[0] == file && s.Compiles == compiles {
				return
			}
			select {
			case <-outdated:
			case <-hang:
				t.Fatalf("it stays at %q", now.LastSave().Verdict)
			}
		}
	}
	_, err = loop.Sync(t.Context(), rebuild.Query{Build: true})
	must(err)

	slow.gate.Lock()
	open := sync.OnceFunc(slow.gate.Unlock)
	defer open()
	write("k.cu", source("2"))
	await("k.cu", 1)
	write("a2.h", "3")
	await("a2.h", 0)
	open()
	await("a2.h", 1)
}
