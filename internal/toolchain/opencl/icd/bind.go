//go:build !static

package icd

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// table is the start of cl_icd_dispatch, whose order the cl_khr_icd extension fixes.
type table [34]uintptr

// bind finds the library's first platform, and fills the functions in from its table.
func (d *Device) bind(library string) error {
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	address, err := purego.Dlsym(lib, "clGetExtensionFunctionAddress")
	if err != nil {
		return err
	}
	var extension func(name string) uintptr
	purego.RegisterFunc(&extension, address)
	if address = extension("clIcdGetPlatformIDsKHR"); address == 0 {
		return fmt.Errorf("%s is not an installable OpenCL driver", library)
	}
	var platformIDs func(room uint32, platforms *handle, count *uint32) Status
	purego.RegisterFunc(&platformIDs, address)
	if platformIDs(1, &d.platform, nil) != success || d.platform == nil {
		return fmt.Errorf("%s has no platform", library)
	}
	entries := *(**table)(d.platform)
	purego.RegisterFunc(&d.deviceIDs, entries[2])
	purego.RegisterFunc(&d.deviceInfo, entries[3])
	purego.RegisterFunc(&d.createContext, entries[4])
	purego.RegisterFunc(&d.createProgram, entries[26])
	purego.RegisterFunc(&d.buildProgram, entries[30])
	purego.RegisterFunc(&d.buildInfo, entries[33])
	return nil
}
