// Package icd builds programs with an installed OpenCL driver, without cgo. It opens the vendor's
// library itself, as the ICD loader would: the loader is often not installed, and would hide
// which library answers. A driver may crash or keep a GPU, so use this only in a child process.
package icd

import (
	"bytes"
	"fmt"
	"strings"
	"unsafe"

	"github.com/kdev-tools/kdev/internal/sys/dynlib"
)

// Status is an OpenCL error code.
type Status int32

// The codes that callers tell apart.
const (
	success             Status = 0
	BuildProgramFailure Status = -11
	InvalidBuildOptions Status = -43
)

func (s Status) Error() string { return fmt.Sprintf("OpenCL error %d", int32(s)) }

// Constants of CL/cl.h.
const (
	deviceTypeAll    = 0xFFFFFFFF
	deviceName       = 0x102B
	deviceExtensions = 0x1030
	driverVersion    = 0x102D
	contextPlatform  = 0x1084
	programBuildLog  = 0x1183
)

// handle is an OpenCL object. Each starts with a pointer to its driver's table of functions.
type handle = unsafe.Pointer

// functions are the entries of that table which a build needs.
type functions struct {
	deviceIDs     func(platform handle, kind uint64, room uint32, devices *handle, count *uint32) Status
	deviceInfo    func(device handle, name uint32, room uintptr, value *byte, size *uintptr) Status
	createContext func(properties *uintptr, count uint32, devices *handle, notify, data uintptr, status *Status) handle
	createProgram func(context handle, count uint32, texts **byte, lengths *uintptr, status *Status) handle
	buildProgram  func(program handle, count uint32, devices *handle, options string, notify, data uintptr) Status
	buildInfo     func(program, device handle, name uint32, room uintptr, value *byte, size *uintptr) Status
}

// Device is the first device of a driver.
type Device struct {
	functions
	platform, device handle
}

// Open loads a vendor's library.
func Open(library string) (*Device, error) {
	d := &Device{}
	if err := d.bind(library); err != nil {
		return nil, err
	}
	if status := d.deviceIDs(d.platform, deviceTypeAll, 1, &d.device, nil); status != success {
		return nil, fmt.Errorf("%s has no device: %w", library, status)
	}
	return d, nil
}

// table is the start of cl_icd_dispatch, whose order the cl_khr_icd extension fixes.
type table [34]uintptr

// bind finds the library's first platform, and fills the functions in from its table.
func (d *Device) bind(library string) error {
	lib, err := dynlib.Open(library)
	if err != nil {
		return err
	}
	var extension func(name string) uintptr
	dynlib.Bind(lib, &extension, "clGetExtensionFunctionAddress")
	if lib.Err() != nil {
		return lib.Err()
	}
	address := extension("clIcdGetPlatformIDsKHR")
	if address == 0 {
		return fmt.Errorf("%s is not an installable OpenCL driver", library)
	}
	var platformIDs func(room uint32, platforms *handle, count *uint32) Status
	dynlib.BindAddress(&platformIDs, address)
	if platformIDs(1, &d.platform, nil) != success || d.platform == nil {
		return fmt.Errorf("%s has no platform", library)
	}
	entries := *(**table)(d.platform)
	dynlib.BindAddress(&d.deviceIDs, entries[2])
	dynlib.BindAddress(&d.deviceInfo, entries[3])
	dynlib.BindAddress(&d.createContext, entries[4])
	dynlib.BindAddress(&d.createProgram, entries[26])
	dynlib.BindAddress(&d.buildProgram, entries[30])
	dynlib.BindAddress(&d.buildInfo, entries[33])
	return nil
}

// Name is the device's name, with the version of its driver.
func (d *Device) Name() string { return d.info(deviceName) + ", driver " + d.info(driverVersion) }

// Extensions lists what the device has beyond the core language.
func (d *Device) Extensions() []string { return strings.Fields(d.info(deviceExtensions)) }

func (d *Device) info(name uint32) string {
	return text(func(room uintptr, value *byte, size *uintptr) Status {
		return d.deviceInfo(d.device, name, room, value, size)
	})
}

// Build builds a program and returns its log. Its error is a Status. Nothing is released, as the process ends.
func (d *Device) Build(source, options string) (log string, err error) {
	var status Status
	properties := []uintptr{contextPlatform, uintptr(d.platform), 0}
	context := d.createContext(&properties[0], 1, &d.device, 0, 0, &status)
	if status != success {
		return "", status
	}
	start := &append([]byte(source), 0)[0]
	program := d.createProgram(context, 1, &start, nil, &status)
	if status != success {
		return "", status
	}
	if status = d.buildProgram(program, 1, &d.device, options, 0, 0); status != success {
		err = status
	}
	return text(func(room uintptr, value *byte, size *uintptr) Status {
		return d.buildInfo(program, d.device, programBuildLog, room, value, size)
	}), err
}

// text asks for a string's size, and then for the string.
func text(ask func(room uintptr, value *byte, size *uintptr) Status) string {
	var size uintptr
	if ask(0, nil, &size) != success || size == 0 {
		return ""
	}
	value := make([]byte, size)
	if ask(size, &value[0], nil) != success {
		return ""
	}
	return string(bytes.TrimRight(value, "\x00"))
}
