package replay

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kdev-tools/kdev/internal/live/capture"
	"github.com/kdev-tools/kdev/internal/live/journal"
)

// Constants of cuda.h.
const (
	deviceL2Size         = 38
	streamNonBlocking    = 1
	hostDeviceMap        = 2
	funcMaxDynamicShared = 8
	funcClusterMustBeSet = 10
	launchAttributeSize  = 72
	attributeCooperative = 2
)

// attributesOfProcess are the launch attributes that hold events and handles of the captured process.
var attributesOfProcess = []uint32{7, 12, 13}

type launchConfig struct {
	grid, block    [3]uint32
	shared         uint32
	stream         uintptr
	attributes     uintptr
	attributeCount uint32
}

type allocationProperties struct {
	kind, _, locationKind, device int32
	_                             [2]uintptr
}

type cudaDevice struct {
	*library
	launch  journal.Launch
	monitor *monitor

	ordinal       int32
	stream        uintptr
	start, stop   uintptr // events
	config        launchConfig
	arguments     []uintptr
	functions     [2]uintptr
	shared        [2]uint32
	addresses     [2][]uintptr // of each region; each side has its own variables, or 0
	pristine      []uintptr
	sizes         []uintptr
	staging       []byte
	gate          *atomic.Uint32
	gateAddress   uintptr
	flush         func()
	eventOverhead float64 // between two events with nothing in between
}

func openCUDA(c *capture.Capture, onlyIfIdle bool) (device, error) {
	lib, err := openLibrary("libcuda.so.1")
	if err != nil {
		return nil, fmt.Errorf("cannot load NVIDIA's driver: %w", err)
	}
	lib.describe = func(code int32) string {
		var name *byte
		lib.invoke("cuGetErrorName", uintptr(code), ref(&name))
		return cmp.Or(unix.BytePtrToString(name), fmt.Sprint("CUDA error ", code))
	}
	d := &cudaDevice{library: lib, launch: c.Launch}
	monitored := make(chan *monitor)
	go func() { monitored <- openMonitor() }()
	d.call("cuInit", 0)
	logStep("started the driver")
	uuid := d.chooseDevice()
	if d.monitor = <-monitored; d.monitor.watch(uuid) && onlyIfIdle {
		return nil, ErrBusy
	}
	logStep("asked who uses the GPU")
	var context uintptr
	d.call("cuDevicePrimaryCtxRetain", ref(&context), uintptr(d.ordinal))
	d.call("cuCtxSetCurrent", context)
	d.call("cuStreamCreate", ref(&d.stream), streamNonBlocking)
	d.call("cuEventCreate", ref(&d.start), 0)
	d.call("cuEventCreate", ref(&d.stop), 0)
	d.describeLaunch()
	return d, d.check()
}

// chooseDevice takes the GPU of the capture, or else the first, and returns its UUID.
func (d *cudaDevice) chooseDevice() (chosen [16]byte) {
	var count int32
	d.call("cuDeviceGetCount", ref(&count))
	for i := count - 1; i >= 0; i-- {
		var uuid [16]byte
		d.call("cuDeviceGet", ref(&d.ordinal), uintptr(i))
		d.call("cuDeviceGetUuid_v2", ref(&uuid), uintptr(d.ordinal))
		chosen = uuid
		if hex.EncodeToString(uuid[:]) == d.launch.Device {
			break
		}
	}
	return chosen
}

func (d *cudaDevice) describeLaunch() {
	var attributes []byte
	for attribute := range slices.Chunk(d.launch.LaunchAttributes, launchAttributeSize) {
		if !slices.Contains(attributesOfProcess, order.Uint32(attribute)) {
			attributes = append(attributes, attribute...)
		}
	}
	if d.launch.Cooperative {
		attribute := make([]byte, launchAttributeSize)
		attribute[0], attribute[8] = attributeCooperative, 1
		attributes = append(attributes, attribute...)
	}
	shape := d.launch.Shape
	d.config = launchConfig{shape.Grid, shape.Block, shape.Shared, d.stream, first(attributes), uint32(len(attributes) / launchAttributeSize)}
	for _, argument := range d.launch.Arguments {
		d.arguments = append(d.arguments, first(argument.Bytes))
	}
}

// mapRegions puts memory at the captured addresses, so that every pointer in the capture stays valid.
func (d *cudaDevice) mapRegions(memory [][]byte) error {
	const pinnedMemory, onDevice, readWrite = 1, 1, 3
	properties := allocationProperties{kind: pinnedMemory, locationKind: onDevice, device: d.ordinal}
	var page uintptr
	if d.call("cuMemGetAllocationGranularity", ref(&page), ref(&properties), 0); d.err != nil {
		return d.check()
	}
	// The driver reserves addresses in larger units than it maps them.
	const reservationUnit = 32 << 20
	for _, r := range d.ranges(memory, max(page, reservationUnit)) {
		var address uintptr
		if d.call("cuMemAddressReserve", ref(&address), r[1]-r[0], 0, r[0], 0); d.check() != nil || address != r[0] {
			return errAddressTaken
		}
	}
	for _, r := range d.ranges(memory, page) {
		var handle uintptr
		access := [3]int32{onDevice, d.ordinal, readWrite}
		d.call("cuMemCreate", ref(&handle), r[1]-r[0], ref(&properties), 0)
		d.call("cuMemMap", r[0], r[1]-r[0], 0, handle, 0)
		d.call("cuMemSetAccess", r[0], r[1]-r[0], ref(&access), 1)
	}
	return d.check()
}

// ranges covers the allocations with whole units. Each is a start and an end.
func (d *cudaDevice) ranges(memory [][]byte, unit uintptr) (merged [][2]uintptr) {
	var all [][2]uintptr
	for i, r := range d.launch.Regions {
		if start := uintptr(r.Address); r.Variable == "" {
			all = append(all, [2]uintptr{start / unit * unit, (start + uintptr(len(memory[i])) + unit - 1) / unit * unit})
		}
	}
	slices.SortFunc(all, func(a, b [2]uintptr) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range all {
		if n := len(merged) - 1; n >= 0 && r[0] <= merged[n][1] {
			merged[n][1] = max(merged[n][1], r[1])
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (d *cudaDevice) upload(memory [][]byte) error {
	if err := d.mapRegions(memory); err != nil {
		return err
	}
	var host *byte
	if d.call("cuMemHostAlloc", ref(&host), chunkSize+4, hostDeviceMap); d.err != nil {
		return d.check()
	}
	d.staging, d.gate = unsafe.Slice(host, chunkSize), (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(host), chunkSize))
	d.call("cuMemHostGetDevicePointer_v2", ref(&d.gateAddress), ref(d.gate), 0)
	for _, content := range memory {
		var address uintptr
		d.call("cuMemAlloc_v2", ref(&address), uintptr(len(content)))
		d.call("cuMemcpyHtoD_v2", address, first(content), uintptr(len(content)))
		d.pristine, d.sizes = append(d.pristine, address), append(d.sizes, uintptr(len(content)))
	}
	d.call("cuCtxSynchronize")
	d.prepareFlush()
	return d.check()
}

// flushKernel reads a buffer through L2. Writing the buffer, as a
// memset does, would leave dirty lines for the timed function to write back.
const flushKernel = `.version 6.0
.target sm_50
.address_size 64
.visible .entry kdev_flush(.param .u64 buffer) {
	.reg .b32 %r<8>;
	.reg .b64 %rd<3>;
	.reg .pred %p;
	ld.param.u64 %rd0, [buffer];
	mov.u32 %r0, %ctaid.x;
	mov.u32 %r1, %ntid.x;
	mov.u32 %r2, %tid.x;
	mad.lo.u32 %r3, %r0, %r1, %r2;
	mad.wide.u32 %rd1, %r3, 16, %rd0;
	ld.global.cg.v4.u32 {%r4, %r5, %r6, %r7}, [%rd1];
	and.b32 %r4, %r4, %r5;
	and.b32 %r6, %r6, %r7;
	and.b32 %r4, %r4, %r6;
	setp.eq.u32 %p, %r4, 0x6b646576;
	@%p st.global.u32 [%rd1], %r3;
	ret;
}`

func (d *cudaDevice) prepareFlush() {
	const threads, bytesPerThread, timesL2 = 256, 16, 3
	var l2 int32
	var module, flush, buffer uintptr
	d.call("cuDeviceGetAttribute", ref(&l2), deviceL2Size, uintptr(d.ordinal))
	blocks := timesL2*uintptr(l2)/(threads*bytesPerThread) + 1
	d.call("cuMemAlloc_v2", ref(&buffer), blocks*threads*bytesPerThread)
	d.call("cuModuleLoadData", ref(&module), text(flushKernel))
	d.call("cuModuleGetFunction", ref(&flush), module, text("kdev_flush"))
	arguments := first([]uintptr{ref(&buffer)})
	d.flush = func() { d.call("cuLaunchKernel", flush, blocks, 1, 1, threads, 1, 1, 0, d.stream, arguments, 0) }
	d.flush()
	d.call("cuStreamSynchronize", d.stream)
	const samples = 9
	var empty []float64
	for range samples {
		empty = append(empty, d.between(func() {}))
	}
	d.eventOverhead = median(empty)
}

func (d *cudaDevice) load(side Side, code Code) error {
	var module uintptr
	d.shared[side] = *cmp.Or(code.Shared, &d.launch.Shape.Shared)
	d.call("cuModuleLoadData", ref(&module), text(string(code.Image)))
	d.call("cuModuleGetFunction", ref(&d.functions[side]), module, text(code.Name))
	for i, r := range d.launch.Regions {
		address, size := uintptr(r.Address), d.sizes[i]
		if name := code.Variables[r.Variable]; name != "" {
			d.call("cuModuleGetGlobal_v2", ref(&address), ref(&size), module, text(name))
		}
		if size != d.sizes[i] {
			return errors.New("the size of " + r.Variable + " changed")
		}
		d.addresses[side] = append(d.addresses[side], address)
	}
	for _, attribute := range slices.Sorted(maps.Keys(d.launch.FunctionAttributes)) {
		var present int32
		d.call("cuFuncGetAttribute", ref(&present), uintptr(attribute), d.functions[side])
		wanted := int32(d.launch.FunctionAttributes[attribute])
		if attribute == funcMaxDynamicShared { // Its default and its maximum depend on the code.
			wanted = max(present, int32(d.shared[side]))
		}
		if wanted != present && attribute != funcClusterMustBeSet {
			d.call("cuFuncSetAttribute", d.functions[side], uintptr(attribute), uintptr(wanted))
		}
	}
	return d.check()
}

func (d *cudaDevice) restore(side Side, regions []int) error {
	for _, i := range regions {
		if address := d.addresses[side][i]; address != 0 {
			d.call("cuMemcpyDtoDAsync_v2", address, d.pristine[i], d.sizes[i], d.stream)
		}
	}
	return d.check()
}

func (d *cudaDevice) submit(side Side) {
	d.config.shared = d.shared[side]
	d.call("cuLaunchKernelEx", ref(&d.config), d.functions[side], first(d.arguments), 0)
}

func (d *cudaDevice) run(side Side) error {
	d.submit(side)
	d.call("cuStreamSynchronize", d.stream)
	return d.check()
}

// between times work with events. The stream waits until all is queued, so the host's own time does not count.
func (d *cudaDevice) between(work func()) float64 {
	const waitEqual = 1
	var milliseconds float32
	d.gate.Store(0)
	d.call("cuStreamWaitValue32_v2", d.stream, d.gateAddress, 1, waitEqual)
	d.flush()
	d.call("cuEventRecord", d.start, d.stream)
	work()
	d.call("cuEventRecord", d.stop, d.stream)
	d.gate.Store(1)
	d.call("cuEventSynchronize", d.stop)
	d.call("cuEventElapsedTime", ref(&milliseconds), d.start, d.stop)
	return float64(milliseconds) * 1000
}

func (d *cudaDevice) time(side Side) (float64, error) {
	us := d.between(func() { d.submit(side) })
	return us - d.eventOverhead, d.check()
}

func (d *cudaDevice) read(side Side, region int, offset, size uint64) ([]byte, error) {
	if d.addresses[side][region] == 0 {
		return nil, nil
	}
	d.call("cuMemcpyDtoH_v2", first(d.staging), d.addresses[side][region]+uintptr(offset), uintptr(size))
	return d.staging[:size], d.check()
}

func (d *cudaDevice) pointers() (found []pointer) {
	for i, argument := range d.launch.Arguments {
		for word := range slices.Chunk(argument.Bytes, 8) {
			for n, r := range d.launch.Regions {
				if len(word) == 8 && r.Variable == "" && order.Uint64(word)-r.Address < r.Size {
					found = append(found, pointer{i, n, order.Uint64(word) - r.Address})
				}
			}
		}
	}
	return found
}

func (*cudaDevice) limits() limits { return gpuLimits }

func (d *cudaDevice) notes() []string { return d.monitor.notes() }
