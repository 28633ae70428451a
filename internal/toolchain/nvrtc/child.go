package nvrtc

import (
	"bytes"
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

// status is an nvrtcResult.
type status int32

// api is the opened library.
type api struct {
	version         func(major, minor *int32) status
	create          func(program *uintptr, source, name string, headers int32, texts, names uintptr) status
	compile         func(program uintptr, count int32, options []*byte) status
	destroy         func(program *uintptr) status
	errorText       func(status) string
	log, cubin, ptx product
	lto, optix      product // unbound in a library that is too old for them
}

// product is something that a compile leaves in a program.
type product struct {
	size func(program uintptr, size *uintptr) status
	get  func(program uintptr, into []byte) status
}

func (p product) of(program uintptr) []byte {
	var size uintptr
	if p.size == nil || p.size(program, &size) != 0 || size == 0 {
		return nil
	}
	data := make([]byte, size)
	if p.get(program, data) != 0 {
		return nil
	}
	return data
}

func (p product) text(program uintptr) []byte { return bytes.TrimRight(p.of(program), "\x00") }

// output is the product that the options asked for.
func (a *api) output(program uintptr) []byte {
	for _, p := range []product{a.cubin, a.lto, a.optix} {
		if data := p.of(program); len(data) > 0 {
			return data
		}
	}
	return a.ptx.text(program)
}

func (a *api) answer(req request) reply {
	// Since 12.9, NVRTC starts the GPU driver to keep a cache of its own.
	var major, minor int32
	a.version(&major, &minor)
	if major > 12 || major == 12 && minor >= 9 {
		req.Options = append(req.Options, "--no-cache")
	}
	options := make([]*byte, len(req.Options))
	for i, option := range req.Options {
		options[i] = &append([]byte(option), 0)[0]
	}
	var program uintptr
	result := a.create(&program, string(req.Source), req.Name, 0, 0, 0)
	if result == 0 {
		defer a.destroy(&program)
		result = a.compile(program, int32(len(options)), options)
	}
	r := reply{OK: result == 0, Log: a.log.text(program)}
	switch {
	case r.OK:
		if r.Output = a.output(program); len(r.Output) == 0 {
			r.OK, r.Log = false, append(r.Log, "nvrtc: error: these flags give no cubin, PTX, LTO IR or OptiX IR; remove the flag that stops the compile early\n"...)
		}
	case len(r.Log) == 0:
		r.Log = fmt.Appendf(nil, "nvrtc: error: %s\n", a.errorText(result))
	}
	return r
}
