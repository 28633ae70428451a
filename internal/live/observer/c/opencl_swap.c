/* Builds the source of an order as the program built its own, and gives it the program's arguments. */
#include "opencl.h"

#include <stdlib.h>
#include <string.h>

static int build(struct program *program, void *kernel, const char *image) {
	void *own, *context, *built = NULL;
	const char *source = read_file(image);
	int error = source ? CL(clGetKernelInfo, kernel, KERNEL_PROGRAM, sizeof own, &own, NULL) : INVALID_OPERATION;
	if (!error) error = CL(clGetProgramInfo, own, PROGRAM_CONTEXT, sizeof context, &context, NULL);
	if (!error) built = CALL(opencl, NULL, clCreateProgramWithSource, context, 1, &source, NULL, &error);
	if (!error) error = CL(clBuildProgram, built, program->device_count, program->device_count ? program->devices : NULL, program->options, NULL, NULL);
	free((char *)source);
	void *unused = error ? built : program->replacement;
	if (unused) CL(clReleaseProgram, unused);
	if (!error) program->replacement = built, program->image = image;
	return error;
}

static int load(struct kernel *kernel, void *handle, const struct swap *swap) {
	struct program *program = kernel->program;
	if (kernel->image && !strcmp(kernel->image, swap->image)) return 0;
	int error = program->image && !strcmp(program->image, swap->image) ? 0 : build(program, handle, swap->image);
	void *made = error ? NULL : CALL(opencl, NULL, clCreateKernel, program->replacement, swap->new_name, &error);
	if (!made) return error ? error : INVALID_OPERATION;
	if (kernel->replacement) CL(clReleaseKernel, kernel->replacement);
	kernel->replacement = made, kernel->image = swap->image;
	return 0;
}

static int set_arguments(struct kernel *kernel) {
	uint32_t count = 0;
	int error = CL(clGetKernelInfo, kernel->replacement, KERNEL_ARGUMENT_COUNT, sizeof count, &count, NULL);
	if (count != kernel->argument_count) return INVALID_OPERATION;
	for (uint32_t i = 0; !error && i < count; i++) {
		const struct argument *a = &kernel->arguments[i];
		if (a->kind == SHARED_POINTER) error = CL(clSetKernelArgSVMPointer, kernel->replacement, i, *(void **)a->bytes);
		else error = a->kind == UNSET ? INVALID_OPERATION : CL(clSetKernelArg, kernel->replacement, i, a->size, a->kind == VALUE ? a->bytes : NULL);
	}
	return error;
}

void *prepare_opencl_swap(struct kernel *kernel, void *handle, struct swap *swap) {
	int error = 0;
	if (kernel->incomplete || !kernel->program) refuse_swap(kernel->function, swap, "attributes", 0);
	else if ((error = load(kernel, handle, swap))) refuse_swap(kernel->function, swap, "load", error);
	else if ((error = set_arguments(kernel))) refuse_swap(kernel->function, swap, "parameters", error);
	else return kernel->replacement;
	return NULL;
}
