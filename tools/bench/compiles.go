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
	atMost(1.1, "launcher miss", "`nvcc -cubin`", m[0], m[1])
}

// buildMiss times a kernel's own command as the peer. Guessed flags allow device lambdas, which alone slows nvcc by two fifths.
func buildMiss(l *lab) {
	k := l.pick(l.open(), lang.CUDA)
	l.isolate(k, deviceCode)
	save := l.editor(k.Source, newCode)
	m := medians(21, func() time.Duration {
		save()
		return l.time(l.kdev, "build")
	}, l.timer(compile(k, deviceCode, l.scratch+"/k.cubin")...))
	atMost(1.1, "`kdev build` miss", "`nvcc -cubin`", m[0], m[1])
}
