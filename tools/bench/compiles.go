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
