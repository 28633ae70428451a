package ptrace

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint64 { return r.Orig_rax }

func (r *registers) stack() uint64 { return r.Rsp }

func (r *registers) argument(i int) *uint64 { return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10}[i] }

// restore undoes changes to the arguments, which the program expects to find as they were after the call.
func (r *registers) restore(before *registers) {
	r.Rdi, r.Rsi, r.Rdx, r.R10 = before.Rdi, before.Rsi, before.Rdx, before.R10
}

// olderCalls are those that take no folder's descriptor.
func olderCalls() map[uint64]call {
	first, both := []pathArg{{noArg, 0}}, []pathArg{{noArg, 0}, {noArg, 1}}
	return map[uint64]call{
		unix.SYS_OPEN:     {opens, first, 1},
		unix.SYS_STAT:     {effect: probes, paths: first},
		unix.SYS_LSTAT:    {effect: probes, paths: first},
		unix.SYS_ACCESS:   {effect: probes, paths: first},
		unix.SYS_READLINK: {effect: readsLink, paths: first},
		unix.SYS_CREAT:    {effect: changes, paths: first},
		unix.SYS_CHMOD:    {effect: changes, paths: first},
		unix.SYS_CHOWN:    {effect: changes, paths: first},
		unix.SYS_UTIME:    {effect: changes, paths: first},
		unix.SYS_UTIMES:   {effect: changes, paths: first},
		unix.SYS_MKDIR:    {effect: renames, paths: first},
		unix.SYS_MKNOD:    {effect: renames, paths: first},
		unix.SYS_RMDIR:    {effect: renames, paths: first},
		unix.SYS_UNLINK:   {effect: renames, paths: first},
		unix.SYS_SYMLINK:  {effect: renames, paths: []pathArg{{noArg, 1}}},
		unix.SYS_LINK:     {effect: renames, paths: both},
		unix.SYS_RENAME:   {effect: renames, paths: both},
	}
}
