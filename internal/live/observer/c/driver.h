/* What the observer needs of CUDA's driver API, so that it builds without the toolkit.
 * A test checks these numbers and layouts against cuda.h. */
#ifndef KDEV_DRIVER_H
#define KDEV_DRIVER_H

#include "observer.h"

enum {
	ERROR_NOT_FOUND = 500,
	DEVICE_MAJOR = 75,
	DEVICE_MINOR = 76,
	FUNC_MAX_DYNAMIC_SHARED = 8,
	FUNC_CARVEOUT = 9,
	FUNC_CLUSTER_WIDTH = 11,
	FUNC_CLUSTER_HEIGHT = 12,
	FUNC_CLUSTER_DEPTH = 13,
	FUNC_NON_PORTABLE_CLUSTER = 14,
	FUNC_CLUSTER_POLICY = 15,
	POINTER_MEMORY_TYPE = 2,
	POINTER_RANGE_START = 11,
	POINTER_RANGE_SIZE = 12,
	CAPTURE_MODE_RELAXED = 2,
	NODE_KERNEL = 0,
	NODE_GRAPH = 4,
	NODE_CONDITIONAL = 13,
	PROC_LEGACY_STREAM = 1,
	PROC_PER_THREAD_STREAM = 2,
	EXTRA_BUFFER = 1,
	EXTRA_SIZE = 2,
	STREAM_PER_THREAD = 2,
	LAUNCH_ATTRIBUTE_SIZE = 72,
};

struct launch_config {
	struct shape shape;
	void *stream;
	void *attributes;
	unsigned attribute_count;
};

struct kernel_node {
	void *function;
	struct shape shape;
	void **params, **extra;
	void *kernel, *context;
};

#ifndef CUDA_VERSION
int cuCtxGetCurrent(void **context);
int cuCtxGetDevice(int *device);
int cuCtxGetId(void *context, unsigned long long *id);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuDeviceGetUuid_v2(void *uuid, int device);
int cuFuncGetAttribute(int *value, int attribute, void *function);
int cuFuncSetAttribute(void *function, int attribute, int value);
int cuFuncGetModule(void **module, void *function);
int cuFuncGetName(const char **name, void *function);
int cuFuncGetParamInfo(void *function, size_t index, size_t *offset, size_t *size);
int cuKernelGetName(const char **name, void *kernel);
int cuKernelGetLibrary(void **library, void *kernel);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuModuleGetGlobal_v2(uint64_t *address, size_t *size, void *module, const char *name);
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, void *stream);
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size);
int cuMemGetAddressRange_v2(uint64_t *base, size_t *size, uint64_t address);
int cuPointerGetAttributes(unsigned count, int *attributes, void **values, uint64_t address);
int cuStreamGetCtx(void *stream, void **context);
int cuStreamIsCapturing(void *stream, int *status);
int cuStreamSynchronize(void *stream);
int cuThreadExchangeStreamCaptureMode(int *mode);
int cuGraphGetNodes(void *graph, void **nodes, size_t *count);
int cuGraphNodeGetType(void *node, int *type);
int cuGraphKernelNodeGetParams_v2(void *node, struct kernel_node *params);
int cuGraphChildGraphNodeGetGraph(void *node, void **graph);
EXPORT int cuModuleLoadData(void **module, const void *image);
EXPORT int cuKernelGetFunction(void **function, void *kernel);
#endif

extern struct library cuda;

#define CU(name, ...) CALL(cuda, ERROR_NOT_FOUND, name, __VA_ARGS__)

/* Declares a hook. base and since are how cuGetProcAddress knows this form of it. */
#define CUDA_HOOK(name, base_name, since, is_per_thread, ...) \
	EXPORT int name(__VA_ARGS__); \
	static struct hook hook_##name = {#name, (void *)name, &cuda, NULL, #base_name, since, is_per_thread}; \
	int name(__VA_ARGS__)

/* One launch, through any of the driver's entry points. */
struct launch {
	void *handle; /* a CUfunction or a CUkernel */
	bool is_kernel, cooperative;
	struct launch_config config; /* its stream means the same in any entry point */
	void **params, **extra;
};

/* Returns the function behind a handle, or NULL. Call it without the lock. */
struct function *cuda_function(void *handle, bool *is_kernel);

/* Between these two, the context of the launch is current, and another thread's stream capture is safe. */
struct visit {
	void *function, *module; /* the program's own, in that context */
	unsigned long long context;
	bool pushed;
	int capture_mode;
};

int begin_visit(const struct launch *launch, struct visit *visit);
void end_visit(struct visit *visit);
bool is_stream_capturing(const struct launch *launch);

/* Returns the CUfunction to launch instead, ready to go, or NULL. */
void *prepare_cuda_swap(struct function *f, struct swap *swap, const struct launch *launch);
void capture_cuda(struct function *f, const struct launch *launch, const char *variables);

#endif
