package replay

import (
	"fmt"

	"github.com/kdev-tools/kdev/internal/sys/dynlib"
)

// library calls a vendor's functions by name. After a call has failed, later ones do nothing until check.
type library struct {
	handle    *dynlib.Library
	functions map[string]uintptr
	describe  func(code int32) string
	err       error
}

func openLibrary(name string) (*library, error) {
	handle, err := dynlib.Open(name)
	return &library{handle: handle, functions: map[string]uintptr{}}, err
}

// invoke returns what a function does, or 0 if it is not called.
//
//go:uintptrescapes
func (l *library) invoke(name string, args ...uintptr) uintptr {
	if l.functions[name] == 0 && l.err == nil {
		if l.functions[name] = l.handle.Find(name); l.functions[name] == 0 {
			l.err = fmt.Errorf("the driver is too old to have %s", name)
		}
	}
	if l.err != nil {
		return 0
	}
	return dynlib.Call(l.functions[name], args...)
}
