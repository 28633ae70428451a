package proc

import "syscall"

// backgroundNiceness leaves a compile a tenth of a contended core: the editor
// stays responsive, and the compile still ends while a long build runs.
const backgroundNiceness = 10

// renice gives a process group a priority. Most systems permit only root to raise one, and nothing is lost when they refuse.
func renice(pgid int, priority Priority) {
	niceness := ownNiceness()
	if priority == Background {
		niceness += backgroundNiceness
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, pgid, niceness)
}
