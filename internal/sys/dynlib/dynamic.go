//go:build !static

package dynlib

import "github.com/ebitengine/purego"

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func find(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name) // The only error is that there is none.
	return address
}

// BindAddress sets a variable of a function type to call the C function at an address.
func BindAddress[F any](function *F, address uintptr) { purego.RegisterFunc(function, address) }

// Call calls the C function at an address with integers and pointers.
//
//go:uintptrescapes
func Call(address uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(address, args...)
	return result
}
