/* OpenCL: builds, kernels, arguments and launches. A driver reuses handles, so each call that
 * makes one replaces what was known of it. */
#include "opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct library opencl = {.prefix = "libOpenCL"};

static struct map programs, kernels, buffers;

#define OPENCL_HOOK(type, name, ...) \
	EXPORT type name(__VA_ARGS__); \
	static struct hook hook_##name = {.symbol = #name, .entry = (void *)name, .library = &opencl}; \
	type name(__VA_ARGS__)

static void *set(struct map *map, void *handle, void *value) {
	if (handle && observing()) {
		pthread_mutex_lock(&lock);
		map_set(map, handle, value);
		pthread_mutex_unlock(&lock);
	}
	return handle;
}

OPENCL_HOOK(void *, clCreateProgramWithSource, void *context, uint32_t count, const char **texts, const size_t *sizes, int *error) {
	return set(&programs, REAL(clCreateProgramWithSource)(context, count, texts, sizes, error), NULL);
}

OPENCL_HOOK(void *, clLinkProgram, void *context, uint32_t count, void *devices, const char *options, uint32_t input_count, void *inputs,
            void *notify, void *data, int *error) {
	return set(&programs, REAL(clLinkProgram)(context, count, devices, options, input_count, inputs, notify, data, error), NULL);
}

/* A program from a binary has no source, and is a module with no image. It needs the lock. */
static struct program *describe_program(void *handle, uint32_t count, void *const *devices, const char *options) {
	size_t size = 0;
	char name[32], *source = CL(clGetProgramInfo, handle, PROGRAM_SOURCE, 0, NULL, &size) ? NULL : calloc(size + 1, 1);
	uint32_t id = next_module_id();
	snprintf(name, sizeof name, "module-%u", id);
	if (source && size > 1 && !CL(clGetProgramInfo, handle, PROGRAM_SOURCE, size, source, NULL)) write_file(name, source, strlen(source));
	free(source);
	struct event e = event_begin("module");
	event_text(&e, "api", "opencl");
	event_text(&e, "build_options", options);
	event_folder(&e);
	struct program *program = calloc(1, sizeof *program);
	struct module *module = add_module(id, &e);
	if (program && module && (program->options = strdup(options ? options : "")) && (program->devices = calloc(count + 1, sizeof *devices))) {
		program->module = module, program->device_count = devices ? count : 0;
		if (devices) memcpy(program->devices, devices, count * sizeof *devices);
		return program;
	}
	if (program) free(program->options);
	free(program);
	return NULL;
}

/* The build is reported before it starts, so that kdev reads the headers when the driver does. */
OPENCL_HOOK(int, clBuildProgram, void *program, uint32_t count, void *const *devices, const char *options, void *notify, void *data) {
	__typeof__(&clBuildProgram) real = REAL(clBuildProgram);
	if (!program || !observing()) return real(program, count, devices, options, notify, data);
	pthread_mutex_lock(&lock);
	struct program *earlier = map_get(&programs, program);
	map_set(&programs, program, describe_program(program, count, devices, options));
	pthread_mutex_unlock(&lock);
	int error = real(program, count, devices, options, notify, data);
	if (error == INVALID_OPERATION) set(&programs, program, earlier); /* It has kernels, and stays as it was. */
	return error;
}

static void free_kernel(struct kernel *kernel) {
	if (!kernel) return;
	for (uint32_t i = 0; i < kernel->argument_count; i++) free(kernel->arguments[i].bytes);
	if (kernel->replacement) CL(clReleaseKernel, kernel->replacement);
	free(kernel->arguments);
	free(kernel->name);
	free(kernel);
}

/* It needs the lock. */
static struct kernel *describe_kernel(void *handle) {
	size_t size;
	void *program;
	uint32_t count;
	struct kernel *kernel = calloc(1, sizeof *kernel);
	bool good = kernel && !CL(clGetKernelInfo, handle, KERNEL_NAME, 0, NULL, &size) && (kernel->name = calloc(size + 1, 1)) &&
	            !CL(clGetKernelInfo, handle, KERNEL_NAME, size, kernel->name, NULL) &&
	            !CL(clGetKernelInfo, handle, KERNEL_PROGRAM, sizeof program, &program, NULL) &&
	            !CL(clGetKernelInfo, handle, KERNEL_ARGUMENT_COUNT, sizeof count, &count, NULL) &&
	            (kernel->arguments = calloc(count + 1, sizeof *kernel->arguments));
	if (good) {
		kernel->argument_count = count, kernel->program = map_get(&programs, program);
	} else {
		free_kernel(kernel);
		kernel = NULL;
	}
	free_kernel(map_get(&kernels, handle));
	map_set(&kernels, handle, kernel);
	return kernel;
}

static void keep_argument(struct kernel *kernel, uint32_t index, struct argument given) {
	if (!kernel || index >= kernel->argument_count) return;
	struct argument *kept = &kernel->arguments[index];
	void *bytes = given.bytes ? realloc(kept->bytes, given.size + 1) : kept->bytes;
	if (given.bytes && !bytes) {
		kernel->incomplete = true;
		return;
	}
	if (given.bytes) memcpy(bytes, given.bytes, given.size);
	*kept = (struct argument){given.kind, given.size, bytes};
}

static void *note_kernel(void *handle, void *cloned) {
	if (!handle || !observing()) return handle;
	pthread_mutex_lock(&lock);
	struct kernel *kernel = describe_kernel(handle), *source = map_get(&kernels, cloned);
	if (kernel && cloned) kernel->incomplete = !source || source->incomplete;
	for (uint32_t i = 0; source && i < source->argument_count; i++) keep_argument(kernel, i, source->arguments[i]);
	pthread_mutex_unlock(&lock);
	return handle;
}

OPENCL_HOOK(void *, clCreateKernel, void *program, const char *name, int *error) {
	return note_kernel(REAL(clCreateKernel)(program, name, error), NULL);
}

OPENCL_HOOK(void *, clCloneKernel, void *kernel, int *error) { return note_kernel(REAL(clCloneKernel)(kernel, error), kernel); }

OPENCL_HOOK(int, clCreateKernelsInProgram, void *program, uint32_t room, void **made, uint32_t *count) {
	uint32_t own = 0, *number = count ? count : &own;
	int error = REAL(clCreateKernelsInProgram)(program, room, made, number);
	for (uint32_t i = 0; !error && made && i < *number; i++) note_kernel(made[i], NULL);
	return error;
}

static int note_argument(int error, void *kernel, uint32_t index, struct argument given) {
	if (!error && (settings.live || settings.capture_limit) && observing()) {
		pthread_mutex_lock(&lock);
		keep_argument(map_get(&kernels, kernel), index, given);
		pthread_mutex_unlock(&lock);
	}
	return error;
}

OPENCL_HOOK(int, clSetKernelArg, void *kernel, uint32_t index, size_t size, const void *value) {
	return note_argument(REAL(clSetKernelArg)(kernel, index, size, value), kernel, index, (struct argument){value ? VALUE : LOCAL, size, (void *)value});
}

OPENCL_HOOK(int, clSetKernelArgSVMPointer, void *kernel, uint32_t index, const void *pointer) {
	return note_argument(REAL(clSetKernelArgSVMPointer)(kernel, index, pointer), kernel, index, (struct argument){SHARED_POINTER, sizeof pointer, &pointer});
}

OPENCL_HOOK(int, clSetKernelExecInfo, void *handle, uint32_t name, size_t size, const void *value) {
	int error = REAL(clSetKernelExecInfo)(handle, name, size, value);
	if (error || !observing()) return error;
	pthread_mutex_lock(&lock);
	struct kernel *kernel = map_get(&kernels, handle);
	if (kernel) kernel->incomplete = true;
	pthread_mutex_unlock(&lock);
	return 0;
}

static void *note_buffer(void *handle) { return settings.capture_limit ? set(&buffers, handle, handle) : handle; }

bool is_buffer(void *handle) {
	pthread_mutex_lock(&lock);
	bool known = map_get(&buffers, handle) != NULL;
	pthread_mutex_unlock(&lock);
	return known;
}

OPENCL_HOOK(void *, clCreateBuffer, void *context, uint64_t flags, size_t size, void *host, int *error) {
	return note_buffer(REAL(clCreateBuffer)(context, flags, size, host, error));
}

OPENCL_HOOK(void *, clCreateBufferWithProperties, void *context, const void *properties, uint64_t flags, size_t size, void *host, int *error) {
	return note_buffer(REAL(clCreateBufferWithProperties)(context, properties, flags, size, host, error));
}

OPENCL_HOOK(void *, clCreateSubBuffer, void *buffer, uint64_t flags, uint32_t kind, const void *region, int *error) {
	return note_buffer(REAL(clCreateSubBuffer)(buffer, flags, kind, region, error));
}

/* The grid counts work-groups. Where the driver chooses their size, it counts work-items, and the block is 0. */
static struct shape shape_of(const struct range *range) {
	struct shape shape = {{1, 1, 1}, {0}, 0};
	for (uint32_t i = 0; i < 3; i++) {
		bool used = i < range->dimensions && range->global;
		size_t local = !range->local ? 0 : used ? range->local[i] : 1, count = used ? range->global[i] : 1;
		if (local) count = (count + local - 1) / local;
		shape.block[i] = (uint32_t)local, shape.grid[i] = count > UINT32_MAX ? UINT32_MAX : (uint32_t)count;
	}
	return shape;
}

typedef int enqueue_function(void *queue, void *kernel, uint32_t dimensions, const size_t *offset, const size_t *global, const size_t *local, WAITS);

static int observe_launch(enqueue_function *real, void *queue, void *handle, struct range r, WAITS) {
	struct kernel *kernel = NULL;
	struct function *f = NULL;
	if (handle && observing()) {
		pthread_mutex_lock(&lock);
		if (!(kernel = map_get(&kernels, handle)) && (kernel = describe_kernel(handle))) kernel->incomplete = true;
		/* After a fork, the function's counters are the parent's. */
		if (kernel && (!kernel->function || kernel->function->record != records)) {
			kernel->function = function_in(kernel->program ? kernel->program->module : NULL, kernel->name, 0);
		}
		f = kernel ? kernel->function : NULL;
		pthread_mutex_unlock(&lock);
	}
	if (!f) return real(queue, handle, r.dimensions, r.offset, r.global, r.local, wait_count, waits, event);
	struct shape shape = shape_of(&r);
	struct swap *swap = swap_for(f);
	if (note_shape(f, &shape) && !swap && capture_wanted(f)) capture_opencl(kernel, queue, &r, &shape, wait_count, waits);
	int refusal = 0;
	if (swap) {
		pthread_mutex_lock(&lock);
		void *replacement = prepare_opencl_swap(kernel, handle, swap);
		if (replacement) refusal = real(queue, replacement, r.dimensions, r.offset, r.global, r.local, wait_count, waits, event);
		pthread_mutex_unlock(&lock);
		if (replacement && !refusal) {
			count_launch(f, swap, 0);
			return 0;
		}
	}
	int error = real(queue, handle, r.dimensions, r.offset, r.global, r.local, wait_count, waits, event);
	if (refusal && !error) refuse_swap(f, swap, "launch", refusal);
	count_launch(f, NULL, error);
	return error;
}

OPENCL_HOOK(int, clEnqueueNDRangeKernel, void *queue, void *kernel, uint32_t dimensions, const size_t *offset, const size_t *global,
            const size_t *local, WAITS) {
	return observe_launch(REAL(clEnqueueNDRangeKernel), queue, kernel, (struct range){dimensions, offset, global, local}, wait_count, waits, event);
}

/* OpenCL defines a task as a range of one work-item. */
OPENCL_HOOK(int, clEnqueueTask, void *queue, void *kernel, WAITS) {
	static const size_t one = 1;
	return observe_launch(REAL(clEnqueueNDRangeKernel), queue, kernel, (struct range){1, NULL, &one, &one}, wait_count, waits, event);
}

struct hook *const opencl_hooks[] = {
	&hook_clCreateProgramWithSource, &hook_clLinkProgram, &hook_clBuildProgram,
	&hook_clCreateKernel, &hook_clCloneKernel, &hook_clCreateKernelsInProgram,
	&hook_clSetKernelArg, &hook_clSetKernelArgSVMPointer, &hook_clSetKernelExecInfo,
	&hook_clCreateBuffer, &hook_clCreateBufferWithProperties, &hook_clCreateSubBuffer,
	&hook_clEnqueueNDRangeKernel, &hook_clEnqueueTask,
	NULL,
};
