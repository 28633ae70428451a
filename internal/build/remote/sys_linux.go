package remote

import "syscall"

// jobAttributes have srun withdraw its job even if kdev is killed. The signal comes when the
// thread that started it ends, so that thread must stay locked.
func jobAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
