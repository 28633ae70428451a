//go:build amd64 || arm64

package ptrace

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tracee is the id of a stopped thread. Its methods give nothing once the thread has been killed.
type tracee int

func (t tracee) file(name string) string { return "/proc/" + strconv.Itoa(int(t)) + "/" + name }

// folder is where a descriptor, or AT_FDCWD, leads.
func (t tracee) folder(descriptor int32) string {
	name := "cwd"
	if descriptor != unix.AT_FDCWD {
		name = "fd/" + strconv.Itoa(int(descriptor))
	}
	path, _ := os.Readlink(t.file(name))
	return path
}

// list reads the arguments or the environment.
func (t tracee) list(name string) []string {
	text, _ := os.ReadFile(t.file(name))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
}

// execName is the path that the process gave to execve.
func (t tracee) execName() string {
	const atExecFn, entrySize = 31, 16
	vector, _ := os.ReadFile(t.file("auxv"))
	for ; len(vector) >= entrySize; vector = vector[entrySize:] {
		if binary.NativeEndian.Uint64(vector) == atExecFn {
			return t.text(binary.NativeEndian.Uint64(vector[8:]))
		}
	}
	return ""
}

// bytes reads up to size bytes of memory.
func (t tracee) bytes(address uint64, size int) []byte {
	buffer := make([]byte, size)
	n, err := unix.ProcessVMReadv(int(t), []unix.Iovec{{Base: &buffer[0], Len: uint64(size)}}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	if err != nil { // Some containers allow only ptrace itself, which reads a word at a time.
		n, _ = unix.PtracePeekData(int(t), uintptr(address), buffer)
	}
	return buffer[:n]
}

// text reads a C string, in aligned pieces, so that no read runs into a page that is not mapped.
func (t tracee) text(address uint64) string {
	const piece = 256
	var text []byte
	for address != 0 && len(text) < unix.PathMax {
		next := t.bytes(address, piece-int(address%piece))
		before, _, ended := bytes.Cut(next, []byte{0})
		text = append(text, before...)
		if ended || len(next) == 0 {
			break
		}
		address += uint64(len(next))
	}
	return string(text)
}

// place writes a C string that ends below an address, and returns where it starts, or 0.
func (t tracee) place(below uint64, text string) uint64 {
	address := below - uint64(len(text)) - 1
	if _, err := unix.PtracePokeData(int(t), uintptr(address), append([]byte(text), 0)); err != nil {
		return 0
	}
	return address
}
