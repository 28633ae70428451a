package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const maxRSSUnit = 1024

func ownNiceness() int {
	inverted, err := syscall.Getpriority(syscall.PRIO_PROCESS, os.Getpid())
	if err != nil {
		return 0
	}
	return 20 - inverted // see getpriority(2), "C library/kernel differences"
}

// startLow starts cmd from a thread of low priority, which the child inherits.
// The thread could not be raised again, so it ends with its goroutine.
func startLow(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		if syscall.Gettid() == os.Getpid() {
			// The main thread cannot end. Holding it sends the retry elsewhere.
			defer runtime.UnlockOSThread()
			started <- startLow(cmd)
			return
		}
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), ownNiceness()+backgroundNiceness)
		started <- cmd.Start()
	}()
	return <-started
}

// family lists pid and its descendants, whatever groups they have moved to.
func family(pid int) []int {
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i]))
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for field := range strings.FieldsSeq(string(text)) {
				if child, err := strconv.Atoi(field); err == nil {
					pids = append(pids, child)
				}
			}
		}
	}
	return pids
}
