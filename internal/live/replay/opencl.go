package replay

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
)

// Constants of CL/cl.h.
const (
	clDeviceTypeAll   = 0xFFFFFFFF
	clDeviceTypeCPU   = 2
	clDeviceType      = 0x1000
	clDeviceCacheSize = 0x101E
	clDeviceName      = 0x102B
	clQueueProfiling  = 2
	clMemReadWrite    = 1
	clMemCopyHost     = 32
	clBufferRegion    = 0x1220
	clProfilingStart  = 0x1282
	clProfilingEnd    = 0x1283
)

type openCLDevice struct {
	*library
	launch journal.Launch
	module journal.Module

	id, context, queue uintptr
	kind               uint64
	kernels            [2]uintptr
	buffers, pristine  []uintptr
	sizes              []uintptr
	flush, flushSize   uintptr
	staging            []byte
}

func openOpenCL(c *capture.Capture, _ bool) (device, error) {
	lib, err := openLibrary("libOpenCL.so.1")
	if err != nil {
		return nil, fmt.Errorf("cannot load the OpenCL loader; install it, as with Debian's ocl-icd-libopencl1: %w", err)
	}
	lib.describe = func(code int32) string { return fmt.Sprint("OpenCL error ", code) }
	d := &openCLDevice{library: lib, launch: c.Launch, module: c.Origin.Module, staging: make([]byte, chunkSize)}
	d.chooseDevice()
	if d.id == 0 {
		return nil, errors.New("this machine lacks the OpenCL device of the capture, " + c.Launch.Device + "; capture again here")
	}
	d.call("clGetDeviceInfo", d.id, clDeviceType, 8, ref(&d.kind), 0)
	d.context = d.create("clCreateContext", 0, 1, ref(&d.id), 0, 0)
	d.queue = d.create("clCreateCommandQueue", d.context, d.id, clQueueProfiling)
	return d, d.check()
}

// create calls a function whose last parameter takes its error code.
func (d *openCLDevice) create(name string, args ...uintptr) uintptr {
	var code int32
	made := d.invoke(name, append(args, ref(&code))...)
	d.note(name, code)
	return made
}

func (d *openCLDevice) chooseDevice() {
	var platforms, devices [16]uintptr
	var platformCount uint32
	d.call("clGetPlatformIDs", uintptr(len(platforms)), ref(&platforms), ref(&platformCount))
	for _, platform := range platforms[:min(int(platformCount), len(platforms))] {
		var count uint32
		d.call("clGetDeviceIDs", platform, clDeviceTypeAll, uintptr(len(devices)), ref(&devices), ref(&count))
		for _, id := range devices[:min(int(count), len(devices))] {
			var name [256]byte
			if d.call("clGetDeviceInfo", id, clDeviceName, uintptr(len(name)), ref(&name), 0); d.id == 0 && unix.ByteSliceToString(name[:]) == d.launch.Device {
				d.id = id
			}
		}
		_ = d.check() // A platform may have no device.
	}
}

func (d *openCLDevice) upload(memory [][]byte) error {
	for _, content := range memory {
		size := uintptr(len(content))
		d.pristine = append(d.pristine, d.create("clCreateBuffer", d.context, clMemReadWrite|clMemCopyHost, size, first(content)))
		d.buffers, d.sizes = append(d.buffers, d.create("clCreateBuffer", d.context, clMemReadWrite, size, 0)), append(d.sizes, size)
	}
	const leastFlush, mostFlush = 1 << 20, 64 << 20
	var cache uint64
	d.call("clGetDeviceInfo", d.id, clDeviceCacheSize, 8, ref(&cache), 0)
	d.flushSize = uintptr(min(max(2*cache, leastFlush), mostFlush)) &^ (leastFlush - 1)
	d.flush = d.create("clCreateBuffer", d.context, clMemReadWrite, d.flushSize, 0)
	return d.check()
}

func (d *openCLDevice) load(side Side, code Code) error {
	_ = os.Chdir(d.module.Dir) // The options may name folders, though the source needs none of them.
	source := text(string(code.Image))
	program := d.create("clCreateProgramWithSource", d.context, 1, ref(&source), 0)
	d.call("clBuildProgram", program, 1, ref(&d.id), text(d.module.Options), 0, 0)
	kernel := d.create("clCreateKernel", program, text(code.Name))
	for i, argument := range d.launch.Arguments {
		size, value := uintptr(argument.Local)+uintptr(len(argument.Bytes)), first(argument.Bytes)
		if b := argument.Buffer; b != nil {
			buffer := d.buffers[b.Region]
			if b.Offset > 0 {
				buffer = d.create("clCreateSubBuffer", buffer, clMemReadWrite, clBufferRegion, ref(&[2]uint64{b.Offset, b.Size}))
			}
			size, value = 8, ref(&buffer)
		}
		d.call("clSetKernelArg", kernel, uintptr(i), size, value)
	}
	d.kernels[side] = kernel
	return d.check()
}

func (d *openCLDevice) restore(_ Side, regions []int) error {
	for _, i := range regions {
		d.call("clEnqueueCopyBuffer", d.queue, d.pristine[i], d.buffers[i], 0, 0, d.sizes[i], 0, 0, 0)
	}
	return d.check()
}

func (d *openCLDevice) run(side Side) error {
	_, err := d.profile(side)
	return err
}

func (d *openCLDevice) profile(side Side) (float64, error) {
	var event uintptr
	var start, end uint64
	l := d.launch
	d.call("clEnqueueNDRangeKernel", d.queue, d.kernels[side], uintptr(len(l.Global)), first(l.GlobalOffset), first(l.Global), first(l.Local), 0, 0, ref(&event))
	d.call("clWaitForEvents", 1, ref(&event))
	d.call("clGetEventProfilingInfo", event, clProfilingStart, 8, ref(&start), 0)
	d.call("clGetEventProfilingInfo", event, clProfilingEnd, 8, ref(&end), 0)
	d.call("clReleaseEvent", event)
	return float64(end-start) / 1000, d.check()
}

func (d *openCLDevice) time(side Side) (float64, error) {
	var pattern [128]byte
	d.call("clEnqueueFillBuffer", d.queue, d.flush, ref(&pattern), uintptr(len(pattern)), 0, d.flushSize, 0, 0, 0)
	return d.profile(side)
}

func (d *openCLDevice) read(_ Side, region int, offset, size uint64) ([]byte, error) {
	const blocking = 1
	d.call("clEnqueueReadBuffer", d.queue, d.buffers[region], blocking, uintptr(offset), uintptr(size), first(d.staging), 0, 0, 0)
	return d.staging[:size], d.check()
}

func (d *openCLDevice) pointers() (found []pointer) {
	for i, argument := range d.launch.Arguments {
		if b := argument.Buffer; b != nil {
			found = append(found, pointer{i, b.Region, b.Offset})
		}
	}
	return found
}

func (d *openCLDevice) limits() limits {
	if d.kind&clDeviceTypeCPU != 0 {
		return cpuLimits
	}
	return gpuLimits
}

// notes has none: OpenCL does not tell who else uses a device.
func (*openCLDevice) notes() []string { return nil }
