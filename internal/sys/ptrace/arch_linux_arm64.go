package ptrace

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint64 { return r.Regs[8] }

func (r *registers) stack() uint64 { return r.Sp }

func (r *registers) argument(i int) *uint64 { return &r.Regs[i] }

// restore undoes changes to the arguments, which the program expects to find as they were after the call.
// The first one's register now holds the result.
func (r *registers) restore(before *registers) { copy(r.Regs[1:4], before.Regs[1:4]) }

func olderCalls() map[uint64]call { return nil }
