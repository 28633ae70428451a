//go:build !linux

package proc

import (
	"os/exec"
	"syscall"
)

const maxRSSUnit = 1

func ownNiceness() int {
	niceness, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	return niceness
}

// startLow lowers the child's group just after the start: threads have no
// niceness of their own here for it to inherit.
func startLow(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.SysProcAttr.Pgid, ownNiceness()+backgroundNiceness)
	return nil
}

// family lists only pid: its descendants are reached through their group.
func family(pid int) []int { return []int{pid} }
