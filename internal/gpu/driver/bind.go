//go:build !static

package driver

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// bind fills each function in from the library's symbol of that name.
func (d *Driver) bind() error {
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	bindOne(lib, "cuInit", &d.init, &err)
	bindOne(lib, "cuDeviceGetCount", &d.deviceCount, &err)
	bindOne(lib, "cuDeviceGet", &d.device, &err)
	bindOne(lib, "cuDevicePrimaryCtxRetain", &d.retainContext, &err)
	bindOne(lib, "cuDeviceGetAttribute", &d.attribute, &err)
	bindOne(lib, "cuCtxSetCurrent", &d.setContext, &err)
	bindOne(lib, "cuModuleLoad", &d.loadModule, &err)
	bindOne(lib, "cuGetErrorName", &d.errorName, &err)
	bindOne(lib, "cuGetErrorString", &d.errorText, &err)
	return err
}

func bindOne[F any](lib uintptr, name string, function *F, failure *error) {
	address, err := purego.Dlsym(lib, name)
	if err != nil {
		*failure = fmt.Errorf("%s lacks %s: %w", library, name, err)
		return
	}
	purego.RegisterFunc(function, address)
}
