package nvrtc

import (
	"encoding/gob"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// WorkerCommand is the hidden command under which kdev runs WorkerMain.
const WorkerCommand = "__nvrtc"

// request asks a worker for one call of the compiler.
type request struct {
	Name    string
	Source  []byte
	Options []string
}

// reply is a worker's answer.
type reply struct {
	OK     bool
	Log    []byte
	Output []byte // a cubin, LTO or OptiX IR, or PTX for a virtual target; never empty if OK
}

// WorkerMain is the worker process. args holds the library's path alone. It answers requests until
// its input ends, and returns the exit status.
func WorkerMain(args []string) int {
	if len(args) != 1 {
		return 2
	}
	// The front end may print to standard output, which must not mix with the replies.
	replies, err := unix.Dup(unix.Stdout)
	if err == nil {
		err = unix.Dup2(unix.Stderr, unix.Stdout)
	}
	var lib api
	if err == nil {
		runtime.LockOSThread()
		err = lib.bind(args[0])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.NewFile(uintptr(replies), "replies"))
	for {
		var req request
		if in.Decode(&req) != nil || out.Encode(lib.answer(req)) != nil {
			return 0
		}
	}
}
