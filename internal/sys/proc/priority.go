package proc

import "syscall"

// backgroundNiceness leaves a compile a tenth of a contended core: the editor
// stays responsive, and the compile still ends while a long build runs.
const backgroundNiceness = 10

// raise gives a process group kdev's own priority. Most systems permit that
// only to root, and nothing is lost when they refuse.
func raise(pgid int) {
	_ = syscall.Setpriority(syscall.PRIO_PGRP, pgid, ownNiceness())
}
