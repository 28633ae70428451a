package main

import (
	"slices"
	"time"

	"github.com/kdev-tools/kdev/internal/lang"
)

func launcherHit(l *lab) {
	args := compile(l.pick(l.open(), lang.CUDA), object, l.scratch+"/k.o")
	ours, theirs := l.timer(slices.Concat([]string{l.kdev, "cc"}, args)...), l.timer(append([]string{"ccache"}, args...)...)
	ours()
	theirs()
	l.waitForStamps()
	m := medians(201, ours, theirs)
	atMost(0.7, "launcher hit", "ccache, direct hit", m[0], m[1])
}

func launcherMiss(l *lab) {
	k := l.pick(l.open(), lang.CUDA)
	args, save := compile(k, deviceCode, l.scratch+"/k.cubin"), l.editor(k.Source, newCode)
	m := medians(15, func() time.Duration {
		save()
		return l.time(slices.Concat([]string{l.kdev, "cc"}, args)...)
	}, l.timer(args...))
	atMost(1.05, "launcher miss", "`nvcc -cubin`", m[0], m[1])
}

// saves measures a server with one kernel: until it names the functions that changed, and until the
// artifact is there. plain is the time of the kernel's own command.
func saves(l *lab, language lang.Language, p product) (verdict, whole, plain time.Duration) {
	k := l.pick(l.open(), language)
	l.isolate(k, p)
	save := l.editor(k.Source, newCode)
	save()
	server, _ := l.serve()
	defer server.stop()
	var start time.Time
	m := medians(7, func() time.Duration {
		start = time.Now()
		return server.reaction(save, `reaches 1 kernel: 1 function changed`)
	}, func() time.Duration {
		l.time(l.kdev, "wait")
		defer func() { // The confirmation of a preview is no answer to the next save.
			l.write("between.cuh", start.String())
			server.await("between.cuh")
			l.waitForStamps()
		}()
		return time.Since(start)
	}, l.timer(compile(k, p, l.scratch+"/out")...))
	return m[0], m[1], m[2]
}

func saveToCubin(l *lab) {
	verdict, whole, plain := saves(l, lang.CUDA, deviceCode)
	faster(5, "save → new machine code (preview), CUB", "`nvcc -cubin`", verdict, plain)
	row("save → nvcc's own cubin, CUB", show(whole), "`nvcc -cubin`", show(plain), ratio(whole, plain), "", true)
}

func saveToCodeObject(l *lab) {
	_, whole, plain := saves(l, lang.HIP, deviceCode)
	faster(3, "save → new machine code, HIP", "`hipcc --genco`", whole, plain)
}

func saveToObject(l *lab) {
	verdict, whole, plain := saves(l, lang.CUDA, object)
	faster(2.5, "save → verdict on functions, built with `-c`", "`nvcc -c`", verdict, plain)
	faster(1.3, "save → that whole object", "`nvcc -c`", whole, plain)
}
