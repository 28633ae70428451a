package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/kdev-tools/kdev/internal/sys/thread"
)

const maxRSSUnit = 1024

func ownNiceness() int {
	inverted, err := syscall.Getpriority(syscall.PRIO_PROCESS, os.Getpid())
	if err != nil {
		return 0
	}
	return 20 - inverted // see getpriority(2), "C library/kernel differences"
}

// startLow starts cmd from a thread of low priority, which the child inherits. The thread could not be raised again.
func startLow(cmd *exec.Cmd) (err error) {
	thread.Disposable(func() {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), ownNiceness()+backgroundNiceness)
		err = cmd.Start()
	})
	return err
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
