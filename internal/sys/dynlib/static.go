//go:build static

package dynlib

import "errors"

func open(name string) (uintptr, error) {
	return 0, errors.New("this kdev is statically linked and cannot open " + name + "; build it without the tag \"static\"")
}

// With no library open, there is no address to call these with.

func find(uintptr, string) uintptr { return 0 }

// BindAddress does nothing.
func BindAddress[F any](*F, uintptr) {}

// Call does nothing.
func Call(uintptr, ...uintptr) uintptr { return 0 }
