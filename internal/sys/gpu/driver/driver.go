// Package driver calls NVIDIA's driver without cgo. It is for short-lived
// processes: it never releases what it takes.
package driver

import (
	"cmp"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/sys/dynlib"
)

const library = "libcuda.so.1"

// Code is a CUresult.
type Code int32

// The results that say nothing about a module, or only that it is for another GPU.
const (
	OutOfMemory       Code = 2
	DeviceUnavailable Code = 46
	NoBinaryForGPU    Code = 209
)

// Values of CUdevice_attribute.
const (
	capabilityMajor = 75
	capabilityMinor = 76
)

// Error is a failed call, in the driver's words.
type Error struct {
	Code       Code
	Name, Text string
}

func (e *Error) Error() string { return e.Name + ": " + e.Text }

// Driver is the opened and initialised library.
type Driver struct {
	init          func(flags uint32) Code
	deviceCount   func(count *int32) Code
	device        func(device *int32, ordinal int32) Code
	attribute     func(value *int32, attribute, device int32) Code
	retainContext func(context *uintptr, device int32) Code
	setContext    func(context uintptr) Code
	loadModule    func(module *uintptr, path string) Code
	errorName     func(code Code, name **byte) Code
	errorText     func(code Code, text **byte) Code
}

// Device is one GPU.
type Device struct {
	handle       int32
	Major, Minor int32 // its compute capability
}

// Open loads the driver. It ties the calling goroutine to its thread, because a
// context is current on one thread only.
func Open() (*Driver, error) {
	runtime.LockOSThread()
	d := &Driver{}
	if err := d.bind(); err != nil {
		return nil, err
	}
	return d, d.check(d.init(0))
}

// bind fills each function in from the library's symbol of that name. All
// have been there since CUDA 7.
func (d *Driver) bind() error {
	lib, err := dynlib.Open(library)
	if err != nil {
		return err
	}
	dynlib.Bind(lib, &d.init, "cuInit")
	dynlib.Bind(lib, &d.deviceCount, "cuDeviceGetCount")
	dynlib.Bind(lib, &d.device, "cuDeviceGet")
	dynlib.Bind(lib, &d.retainContext, "cuDevicePrimaryCtxRetain")
	dynlib.Bind(lib, &d.attribute, "cuDeviceGetAttribute")
	dynlib.Bind(lib, &d.setContext, "cuCtxSetCurrent")
	dynlib.Bind(lib, &d.loadModule, "cuModuleLoad")
	dynlib.Bind(lib, &d.errorName, "cuGetErrorName")
	dynlib.Bind(lib, &d.errorText, "cuGetErrorString")
	return lib.Err()
}

// Devices lists the visible GPUs.
func (d *Driver) Devices() ([]Device, error) {
	var count int32
	if err := d.check(d.deviceCount(&count)); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range count {
		device := &devices[i]
		if err := d.check(cmp.Or(
			d.device(&device.handle, i),
			d.attribute(&device.Major, capabilityMajor, device.handle),
			d.attribute(&device.Minor, capabilityMinor, device.handle),
		)); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// Use takes a context on a device for later loads.
func (d *Driver) Use(device Device) error {
	var context uintptr
	if err := d.check(d.retainContext(&context, device.handle)); err != nil {
		return err
	}
	return d.check(d.setContext(context))
}

// Load loads a cubin, a fatbin or PTX.
func (d *Driver) Load(path string) error {
	var module uintptr
	return d.check(d.loadModule(&module, path))
}

func (d *Driver) check(code Code) error {
	if code == 0 {
		return nil
	}
	var name, text *byte
	d.errorName(code, &name)
	d.errorText(code, &text)
	return &Error{code, cmp.Or(unix.BytePtrToString(name), fmt.Sprint("CUDA error ", code)), unix.BytePtrToString(text)}
}
