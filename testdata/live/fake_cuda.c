/* A stand-in for libcuda.so.1 with one sm_90 GPU, whose memory is the host's. It is built against the real cuda.h.
 *
 * It loads cubins, but cannot run them. A function's first parameter is an int*, and its code holds a number
 * 0x5EEDNNNN. A launch writes NNNN there, plus the module's variable `gain`, and takes NNNN microseconds. */
#include <cuda.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ILLEGAL = 0xBAD, REFUSED = 0xFFF, ROOM = 64, GRANULE = 2 << 20 };

struct CUctx_st {
	unsigned long long id;
};

struct CUfunc_st {
	char name[256];
	int value, attributes[16], is_kernel;
	CUmodule module;
	size_t parameter_bytes;
};

struct CUmod_st {
	CUcontext context; /* NULL for a library, which serves all */
	struct CUfunc_st functions[ROOM];
	int count, gain;
};

struct CUgraph_st {
	CUDA_KERNEL_NODE_PARAMS node;
	int *out;
};

struct CUevent_st {
	float time;
};

static struct CUctx_st contexts[2] = {{1}, {2}};
static _Thread_local CUcontext current;
static _Thread_local CUgraph capturing;
static _Thread_local float clock_us;
static _Thread_local CUresult fault;
static struct {
	CUdeviceptr base;
	size_t size;
} allocations[ROOM];
static _Atomic int allocation_count;

#define GIVE(out, value) return *(out) = (value), CUDA_SUCCESS
#define AT(address) ((void *)(size_t)(address))

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { GIVE(count, 1); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { GIVE(device, ordinal); }
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { GIVE(uuid, (CUuuid){"fake"}); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute a, CUdevice device) { GIVE(value, a == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { GIVE(context, &contexts[device]); }
CUresult cuCtxSetCurrent(CUcontext context) { GIVE(&current, context); }
CUresult cuCtxGetCurrent(CUcontext *context) { GIVE(context, current); }
CUresult cuCtxGetDevice(CUdevice *device) { GIVE(device, 0); }
CUresult cuCtxGetId(CUcontext context, unsigned long long *id) { GIVE(id, context->id); }
CUresult cuCtxSynchronize(void) { return fault; }
CUresult cuStreamCreate(CUstream *stream, unsigned flags) { GIVE(stream, CU_STREAM_PER_THREAD); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) { GIVE(context, current); }
CUresult cuStreamSynchronize(CUstream stream) { return fault; }
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult error, const char **name) { GIVE(name, error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "?"); }
CUresult cuEventCreate(CUevent *event, unsigned flags) { GIVE(event, calloc(1, sizeof **event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { GIVE(&event->time, clock_us += 2); }
CUresult cuEventSynchronize(CUevent event) { return fault; }
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end) { GIVE(ms, (end->time - start->time) / 1000); }

/* Modules */

static void read_function(CUfunction f, const char *name, const char *code, size_t size) {
	snprintf(f->name, sizeof f->name, "%s", name);
	f->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 << 10;
	for (size_t at = 0; at + 4 <= size; at += 4) {
		unsigned word;
		memcpy(&word, code + at, 4);
		if (word >> 16 == 0x5EED) f->value = word & 0xffff;
	}
}

static CUresult load(CUmodule *out, const char *image, CUcontext context) {
	const Elf64_Ehdr *elf = (const void *)image;
	CUmodule module = calloc(1, sizeof *module);
	*out = module, module->context = context;
	if (memcmp(image, ELFMAG, SELFMAG)) { /* kdev's own PTX */
		read_function(&module->functions[module->count++], "kdev_flush", "", 0);
		return CUDA_SUCCESS;
	}
	if ((elf->e_flags >> 8 & 0xff) != 90) return CUDA_ERROR_NO_BINARY_FOR_GPU;
	const Elf64_Shdr *sections = (const void *)(image + elf->e_shoff);
	for (int i = 0; i < elf->e_shnum; i++) {
		const char *name = image + sections[elf->e_shstrndx].sh_offset + sections[i].sh_name;
		if (!strncmp(name, ".text.", 6)) read_function(&module->functions[module->count++], name + 6, image + sections[i].sh_offset, sections[i].sh_size);
		for (CUfunction f = module->functions; f < module->functions + module->count; f++) {
			f->module = module, f->is_kernel = !context;
			if (!strncmp(name, ".nv.constant0.", 14) && !strcmp(name + 14, f->name)) f->parameter_bytes = sections[i].sh_size - 0x210;
		}
	}
	return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) { return load(module, image, current); }

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit, void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
	return load((CUmodule *)library, image, NULL);
}

static CUresult find(CUfunction *function, CUmodule module, const char *name) {
	for (int i = 0; i < module->count; i++) {
		if (!strcmp(module->functions[i].name, name)) GIVE(function, &module->functions[i]);
	}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) { return find(function, module, name); }
CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) { return find((CUfunction *)kernel, (CUmodule)library, name); }
CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) { GIVE(function, (CUfunction)kernel); }
CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) { GIVE(library, (CUlibrary)((CUfunction)kernel)->module); }
CUresult cuFuncGetModule(CUmodule *module, CUfunction function) { GIVE(module, function->module); }
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute a, CUfunction function) { GIVE(value, function->attributes[a]); }
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute a, int value) { GIVE(&function->attributes[a], value); }

CUresult cuFuncGetName(const char **name, CUfunction function) {
	*name = function->name;
	return function->is_kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
	*name = ((CUfunction)kernel)->name;
	return ((CUfunction)kernel)->is_kernel ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
	*offset = 8 * index, *size = 8;
	return *offset < function->parameter_bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name) {
	*address = (size_t)&module->gain, *size = sizeof module->gain;
	return strcmp(name, "gain") ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

/* Memory */

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
	int i = allocation_count++;
	allocations[i].size = size;
	GIVE(address, allocations[i].base = (size_t)mmap(AT(0x500000000000 + ((size_t)(current->id * 2 + size % 3) << 32)), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
	for (int i = 0; i < allocation_count; i++) {
		if (address - allocations[i].base < allocations[i].size) GIVE(base, (*size = allocations[i].size, allocations[i].base));
	}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address) {
	GIVE((unsigned *)values[0], cuMemGetAddressRange(values[1], values[2], address) ? 0 : CU_MEMORYTYPE_DEVICE);
}

CUresult cuMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr address, unsigned long long flags) {
	GIVE(out, (size_t)mmap(AT(address), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *p, CUmemAllocationGranularity_flags flags) { GIVE(size, GRANULE); }
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *p, unsigned long long flags) { GIVE(handle, 1); }
CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) { return CUDA_SUCCESS; }
CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) { return CUDA_SUCCESS; }
CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) { GIVE(memory, malloc(size)); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags) { GIVE(address, (size_t)memory); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) { return memcpy(AT(to), from, size), fault; }
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) { return memcpy(to, AT(from), size), fault; }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) { return memcpy(AT(to), AT(from), size), fault; }

/* Launches */

static CUresult launch(CUfunction f, unsigned shared, void **params) {
	if (!f->module) return CUDA_SUCCESS;
	if (f->module->context && f->module->context != current) return CUDA_ERROR_INVALID_HANDLE;
	if ((int)shared > f->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]) return CUDA_ERROR_INVALID_VALUE;
	if (f->value == REFUSED) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	if (f->value == ILLEGAL) fault = CUDA_ERROR_ILLEGAL_ADDRESS;
	if (capturing) *capturing = (struct CUgraph_st){{f, 1, 1, 1, 1, 1, 1, shared}, *(int **)params[0]};
	else **(int **)params[0] = f->value + f->module->gain;
	clock_us += (float)f->value;
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **params, void **extra) {
	return launch(f, shared, params);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **params, void **extra) { return launch(f, config->sharedMemBytes, params); }
static CUresult launch_per_thread(const CUlaunchConfig *config, CUfunction f, void **params, void **extra) { return launch(f, config->sharedMemBytes, params); }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { GIVE(&capturing, calloc(1, sizeof *capturing)); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { GIVE(status, capturing != NULL); }
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) { return *graph = capturing, capturing = NULL, CUDA_SUCCESS; }
CUresult cuGraphInstantiate(CUgraphExec *instance, CUgraph graph, unsigned long long flags) { GIVE(instance, (CUgraphExec)graph); }
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) { GIVE(type, CU_GRAPH_NODE_TYPE_KERNEL); }
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params) { GIVE(params, ((CUgraph)node)->node); }
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) { return launch(((CUgraph)instance)->node.func, 0, (void *[]){&((CUgraph)instance)->out}); }

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
	if (nodes) *nodes = (CUgraphNode)graph;
	GIVE(count, 1);
}

CUresult cuGetProcAddress(const char *symbol, void **found, int version, cuuint64_t flags, CUdriverProcAddressQueryResult *status) {
	*found = NULL;
	if (!strcmp(symbol, "cuLibraryLoadData")) *found = (void *)cuLibraryLoadData;
	if (!strcmp(symbol, "cuLibraryGetKernel")) *found = (void *)cuLibraryGetKernel;
	if (!strcmp(symbol, "cuLaunchKernelEx")) *found = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? (void *)launch_per_thread : (void *)cuLaunchKernelEx;
	return *found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
