package replay

import (
	"fmt"
	"unsafe"
)

// call is invoke for a function that returns an error code.
//
//go:uintptrescapes
func (l *library) call(name string, args ...uintptr) { l.note(name, int32(l.invoke(name, args...))) }

func (l *library) note(name string, code int32) {
	if code != 0 && l.err == nil {
		l.err = fmt.Errorf("%s (in %s)", l.describe(code), name)
	}
}

// check returns the first failure since the last check.
func (l *library) check() (err error) {
	err, l.err = l.err, nil
	return err
}

// pinned holds all that the driver has been given the address of, which keeps it on the heap and alive.
var pinned []unsafe.Pointer

// ref gives C the address of a value.
func ref[T comparable](value *T) uintptr {
	pinned = append(pinned, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// first is ref for a slice. It is 0 for an empty one.
func first[T comparable](values []T) uintptr {
	if len(values) == 0 {
		return 0
	}
	return ref(&values[0])
}

func text(s string) uintptr { return first(append([]byte(s), 0)) }
