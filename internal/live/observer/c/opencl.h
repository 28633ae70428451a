/* What the observer needs of OpenCL, so that it builds without its headers.
 * A test checks these numbers against CL/cl.h. */
#ifndef KDEV_OPENCL_H
#define KDEV_OPENCL_H

#include "observer.h"

enum {
	INVALID_OPERATION = -59,
	DEVICE_NAME = 0x102B,
	QUEUE_DEVICE = 0x1091,
	MEM_SIZE = 0x1102,
	MEM_PARENT = 0x1107,
	MEM_OFFSET = 0x1108,
	PROGRAM_CONTEXT = 0x1161,
	PROGRAM_SOURCE = 0x1164,
	KERNEL_NAME = 0x1190,
	KERNEL_ARGUMENT_COUNT = 0x1191,
	KERNEL_PROGRAM = 0x1194,
};

#define INFO uint32_t name, size_t room, void *value, size_t *size
#define WAITS uint32_t wait_count, void *const *waits, void **event

#ifndef CL_SUCCESS
int clGetProgramInfo(void *program, INFO);
int clGetKernelInfo(void *kernel, INFO);
int clGetCommandQueueInfo(void *queue, INFO);
int clGetDeviceInfo(void *device, INFO);
int clGetMemObjectInfo(void *buffer, INFO);
int clReleaseKernel(void *kernel);
int clReleaseProgram(void *program);
int clEnqueueReadBuffer(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t size, void *to, WAITS);
EXPORT void *clCreateProgramWithSource(void *context, uint32_t count, const char **texts, const size_t *sizes, int *error);
EXPORT int clBuildProgram(void *program, uint32_t count, void *const *devices, const char *options, void *notify, void *data);
EXPORT void *clCreateKernel(void *program, const char *name, int *error);
EXPORT int clSetKernelArg(void *kernel, uint32_t index, size_t size, const void *value);
EXPORT int clSetKernelArgSVMPointer(void *kernel, uint32_t index, const void *pointer);
#endif

extern struct library opencl;

#define CL(name, ...) CALL(opencl, INVALID_OPERATION, name, __VA_ARGS__)

/* A program that was built from source. */
struct program {
	struct module *module;
	char *options;
	uint32_t device_count;
	void **devices;
	/* The latest image of an order, built like the program's own. */
	const char *image;
	void *replacement;
};

struct argument {
	enum { UNSET, VALUE, LOCAL, SHARED_POINTER } kind;
	size_t size;
	void *bytes;
};

/* A cl_kernel. OpenCL has no way to read arguments back, so they are kept as they are set. */
struct kernel {
	struct program *program; /* NULL if it was not built from source */
	char *name;
	struct function *function;
	uint32_t argument_count;
	struct argument *arguments;
	bool incomplete; /* it has state that is not kept here */
	const char *image;
	void *replacement;
};

struct range {
	uint32_t dimensions;
	const size_t *offset, *global, *local;
};

/* Returns the cl_kernel to launch instead, with its arguments set, or NULL. It needs the lock. */
void *prepare_opencl_swap(struct kernel *kernel, void *handle, struct swap *swap);
void capture_opencl(struct kernel *kernel, void *queue, const struct range *range, const struct shape *shape, uint32_t wait_count, void *const *waits);
bool is_buffer(void *handle);

#endif
