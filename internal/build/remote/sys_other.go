//go:build !linux

package remote

import "syscall"

// jobAttributes cannot follow a kdev that is killed: its job ends when the node finds its input closed.
func jobAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
