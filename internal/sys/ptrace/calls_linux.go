//go:build amd64 || arm64

package ptrace

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// effect is what a system call does with its paths.
type effect uint8

const (
	opens     effect = iota // reads or writes, as its flags say
	probes                  // asks for the status
	readsLink               // asks where a link leads
	changes                 // changes what the path leads to
	renames                 // creates, replaces or removes the name itself
)

// noArg marks an argument that a call does not have.
const noArg = -1

// pathArg gives the places of a path, and of the descriptor of the folder that it starts from.
type pathArg struct{ dir, path int }

// call describes a system call that takes paths.
type call struct {
	effect effect
	paths  []pathArg
	flags  int // of one that opens: the argument that holds the flags, or noArg if they are behind a pointer
}

// calls lists the system calls that every architecture has, and those of this one.
func calls() map[uint64]call {
	at, twoAt := []pathArg{{0, 1}}, []pathArg{{0, 1}, {2, 3}}
	all := map[uint64]call{
		unix.SYS_OPENAT:     {opens, at, 2},
		unix.SYS_OPENAT2:    {opens, at, noArg},
		unix.SYS_NEWFSTATAT: {effect: probes, paths: at},
		unix.SYS_STATX:      {effect: probes, paths: at},
		unix.SYS_FACCESSAT:  {effect: probes, paths: at},
		unix.SYS_FACCESSAT2: {effect: probes, paths: at},
		unix.SYS_CHDIR:      {effect: probes, paths: []pathArg{{noArg, 0}}},
		unix.SYS_READLINKAT: {effect: readsLink, paths: at},
		unix.SYS_TRUNCATE:   {effect: changes, paths: []pathArg{{noArg, 0}}},
		unix.SYS_FCHMODAT:   {effect: changes, paths: at},
		unix.SYS_FCHMODAT2:  {effect: changes, paths: at},
		unix.SYS_FCHOWNAT:   {effect: changes, paths: at},
		unix.SYS_UTIMENSAT:  {effect: changes, paths: at},
		unix.SYS_MKDIRAT:    {effect: renames, paths: at},
		unix.SYS_MKNODAT:    {effect: renames, paths: at},
		unix.SYS_UNLINKAT:   {effect: renames, paths: at},
		unix.SYS_SYMLINKAT:  {effect: renames, paths: []pathArg{{1, 2}}},
		unix.SYS_LINKAT:     {effect: renames, paths: twoAt},
		unix.SYS_RENAMEAT:   {effect: renames, paths: twoAt},
		unix.SYS_RENAMEAT2:  {effect: renames, paths: twoAt},
	}
	maps.Copy(all, olderCalls())
	return all
}

// writeFlags are the flags with which opening a file can change it.
const writeFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// foreignCall is what the filter tells the tracer of a call by a program of another architecture.
const foreignCall = 1

// filter is the seccomp program that stops a process at each call that takes a path.
func filter(table map[uint64]call, writesOnly bool) []unix.SockFilter {
	const numberAt, architectureAt, argumentsAt = 0, 4, 16 // in struct seccomp_data
	load := func(offset int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)}
	}
	unless := func(test uint16, value uint32, skip int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(skip)}
	}
	answer := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}
	stop, allow := answer(unix.SECCOMP_RET_TRACE), answer(unix.SECCOMP_RET_ALLOW)
	program := []unix.SockFilter{
		load(architectureAt), {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: architecture, Jt: 1}, answer(unix.SECCOMP_RET_TRACE | foreignCall),
		// A ring would open files unseen. Programs that try one fall back to system calls.
		load(numberAt), unless(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, 1), answer(unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)),
	}
	for _, number := range slices.Sorted(maps.Keys(table)) {
		c, body := table[number], []unix.SockFilter{stop}
		switch {
		case number == unix.SYS_CHDIR && !writesOnly:
			// The first process changes its folder before it has a tracer. Go's call is the one with no stray bit in its unused arguments.
			body = nil
			for i := 1; i <= 5; i++ {
				body = append(body, load(argumentsAt+8*i), unless(unix.BPF_JEQ, 0, 2*(5-i)+1))
			}
			body = append(body, allow, stop)
		case !writesOnly:
		case c.effect == probes || c.effect == readsLink:
			continue
		case c.effect == opens && c.flags != noArg:
			body = []unix.SockFilter{load(argumentsAt + 8*c.flags), unless(unix.BPF_JSET, writeFlags, 1), stop, allow}
		}
		program = append(append(program, unless(unix.BPF_JEQ, uint32(number), len(body))), body...)
	}
	return append(program, allow)
}
