/* Usage: opencl_host SOURCE FUNCTION ROUNDS [OPTIONS [PREFIX]]
 *
 * Launches FUNCTION(__global float *out, __global const float *in, int count) on 0, 1, 2..., and prints out[1]
 * whenever that changes. It sets the arguments once. With 0 rounds, it runs until there is a file "stop". */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch.h"

#define CHECK(call) \
	((call) != 0 ? (printf("failed: %s\n", #call), exit(1)) : (void)0)

enum { COUNT = 4096 };

int main(int argc, char **argv) {
	static char source[1 << 16];
	static float values[COUNT];
	unsetenv("LD_PRELOAD"); /* The driver runs a linker, which cannot take an observer that was built with sanitizers. */
	FILE *file = fopen(argv[1], "r");
	CHECK(!file || !fread(source, 1, sizeof source - 1, file) || fclose(file));
	for (int i = 0; i < COUNT; i++) values[i] = (float)i;

	cl_platform_id platform;
	cl_device_id device;
	cl_int count = COUNT;
	CHECK(clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 2, (const char *[]){argc > 5 ? argv[5] : "", source}, NULL, NULL);
	CHECK(clBuildProgram(program, 1, &device, argc > 4 ? argv[4] : "-I.", NULL, NULL));
	cl_kernel kernel = clCreateKernel(program, argv[2], NULL);
	cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
	cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
	CHECK(clSetKernelArg(kernel, 0, sizeof out, &out) || clSetKernelArg(kernel, 1, sizeof in, &in) || clSetKernelArg(kernel, 2, sizeof count, &count));

	float last = -1;
	for (int round = 0, rounds = atoi(argv[3]); rounds ? round < rounds : access("stop", F_OK); round++) {
		CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, &(size_t){GROUP}, 0, NULL, NULL));
		CHECK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
		if (values[1] != last) printf("result %g\n", last = values[1]), fflush(stdout);
		if (!rounds) usleep(10000);
	}
	return 0;
}
