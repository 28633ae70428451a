//go:build !static

package driver

import (
	"github.com/ebitengine/purego"
)

// bind fills each function in from the library's symbol of that name. All
// have been there since CUDA 7.
func (d *Driver) bind() error {
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&d.init, lib, "cuInit")
	purego.RegisterLibFunc(&d.deviceCount, lib, "cuDeviceGetCount")
	purego.RegisterLibFunc(&d.device, lib, "cuDeviceGet")
	purego.RegisterLibFunc(&d.retainContext, lib, "cuDevicePrimaryCtxRetain")
	purego.RegisterLibFunc(&d.attribute, lib, "cuDeviceGetAttribute")
	purego.RegisterLibFunc(&d.setContext, lib, "cuCtxSetCurrent")
	purego.RegisterLibFunc(&d.loadModule, lib, "cuModuleLoad")
	purego.RegisterLibFunc(&d.errorName, lib, "cuGetErrorName")
	purego.RegisterLibFunc(&d.errorText, lib, "cuGetErrorString")
	return nil
}
