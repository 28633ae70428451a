// Package dynlib calls shared libraries without cgo. A library is never closed, and a crash in it ends
// the process, so this is for child processes.
//
// Importing it makes a program dynamically linked against the C library, even with cgo off.
// The build tag "static" avoids that, and makes Open fail.
package dynlib

import "fmt"

// Library is an open shared library.
type Library struct {
	name   string
	handle uintptr
	err    error
}

// Open loads a library by its path, or by a name that the loader searches for.
func Open(name string) (*Library, error) {
	handle, err := open(name)
	if err != nil {
		return nil, err
	}
	return &Library{name: name, handle: handle}, nil
}

// Find returns the address of a function, or 0 if the library lacks it.
func (l *Library) Find(name string) uintptr { return find(l.handle, name) }

// Bind sets a variable of a function type to call the library's function of that name.
// If there is none, it leaves the variable as it is, and Err reports that.
func Bind[F any](l *Library, function *F, name string) {
	if address := l.Find(name); address != 0 {
		BindAddress(function, address)
	} else if l.err == nil {
		l.err = fmt.Errorf("%s is too old to have %s", l.name, name)
	}
}

// Err names the first function that Bind did not find.
func (l *Library) Err() error { return l.err }
