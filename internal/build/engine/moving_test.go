package engine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/kdev-tools/kdev/internal/build/engine"
	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/toolchain"
)

// moment is a point in a build.
type moment int

const (
	beforePreprocess moment = iota
	afterPreprocess
	beforeCompile
	afterCompile
)

// meddler is a real compiler with a hook around each of its runs.
type meddler struct {
	toolchain.Family
	toolchain.Session
	hook func(moment)
}

func (m meddler) Open(job *toolchain.Job, ws toolchain.BuildEnv) toolchain.Session {
	m.Session = m.Family.Open(job, ws)
	return m
}

func (m meddler) Preprocess(ctx context.Context) (*toolchain.Preprocessed, error) {
	m.hook(beforePreprocess)
	defer m.hook(afterPreprocess)
	return m.Session.Preprocess(ctx)
}

func (m meddler) Compile(ctx context.Context) (*toolchain.Outcome, error) {
	m.hook(beforeCompile)
	defer m.hook(afterCompile)
	return m.Session.Compile(ctx)
}

func (l *lab) meddle(hook func(moment)) (*engine.Result, error) {
	req := l.request()
	req.Job.Family = meddler{Family: req.Job.Family, hook: hook}
	return l.engine.Build(l.t.Context(), req)
}

func TestInputsThatMoveDuringACompile(t *testing.T) {
	t.Parallel()
	const edit, undo = "cp -p z/c.h old; echo '#define V 2' > z/c.h", "cp -p old z/c.h"
	changes := []struct{ name, do, undo string }{
		{"edited", edit, "true"},
		{"edited and put back", edit, undo},
		{"shadowed for a moment", "cp b/c.h c.h", "rm c.h"},
		{"shadowed through a link for a moment", "cp b/c.h ../c.h", "rm ../c.h"},
		{"search folder made", "true", "mkdir new; cp b/c.h new"},
		{"probed for a moment", "touch flag.h", "rm flag.h"},
		{"folder swapped and back", "mv z t; mv b z", "mv z b; mv t z"},
		{"link turned and back", "ln -sfn b l", "ln -sfn z l"},
	}
	for _, c := range []compiler{nvcc, clang} {
		for _, change := range changes {
			for _, start := range []moment{beforePreprocess, beforeCompile} {
				t.Run(fmt.Sprintf("%s/%s/at %d", c.name, change.name, start), func(t *testing.T) {
					t.Parallel()
					l := newLab(t, c, files{"k.cu": including(`"c.h"`), "b/c.h": two,
						"z/c.h": "#if __has_include(<flag.h>)\n#define V 3\n#else\n" + one + "#endif\n"}, "-I.", "-Inew", "-Ifar", "-Il")
					l.shell("ln -s z l; mkdir far; ln -s ../../c.h far/c.h; touch k.cu") // Or the link would look like a change during the build.
					scripts := map[moment]string{start: change.do, start + 1: change.undo}
					result, err := l.meddle(func(now moment) {
						l.shell(scripts[now])
						delete(scripts, now)
					})
					must(t, err)
					if _, want := l.agreeWithCompiler("asked again"); l.seen(result) != want {
						t.Errorf("the build gave %v, but a clean compile gives %v", l.seen(result), want)
					}
				})
			}
		}
	}
}

func TestAFileThatNeverRestsIsNamed(t *testing.T) {
	t.Parallel()
	l := newLab(t, clang, files{"k.cu": including(`"c.h"`), "c.h": one})
	_, err := l.meddle(func(moment) { l.shell("echo ';' >> c.h") })
	if restless, ok := errors.AsType[*engine.InputsChangedError](err); !ok || restless.Path != "c.h" {
		t.Fatalf("got %v", err)
	}
	l.expect(l.build(), engine.Good, model.Compiled)
}

func TestABusyFolderDoesNotStopABuild(t *testing.T) {
	t.Parallel()
	for _, c := range []compiler{nvcc, clang} {
		l := newLab(t, c, files{"k.cu": choosing(`__has_include("flag.h")`)})
		result, err := l.meddle(func(moment) { l.shell("mktemp -p .") })
		must(t, err)
		l.expect(result, engine.Good, model.Compiled)
	}
}

// The new file hides the rename in the folder's times, and the header that it brings is an old one.
func TestAFolderThatIsSwappedAndThenWrittenTo(t *testing.T) {
	t.Parallel()
	l := newLab(t, nvcc, files{"k.cu": including(`"in/z/c.h"`), "in/z/c.h": one, "in/b/c.h": two})
	l.shell("touch k.cu")
	_, err := l.meddle(func(now moment) {
		if now == afterPreprocess {
			l.shell("cd in; [ -e t ] || { mv z t; mv b z; touch z/new; }")
		}
	})
	must(t, err)
	l.agreeWithCompiler("asked again")
}
