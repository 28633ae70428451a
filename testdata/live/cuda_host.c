/* Usage: cuda_host CUBIN|SOURCE FUNCTION ROUNDS [graph|fork|bad]
 *
 * Launches a function in two contexts from two threads, and prints the results whenever they change. One thread
 * links to the driver and has a module. The other goes through dlsym and cuGetProcAddress, as cudart does, and has
 * a library. A source is compiled with NVRTC, unless the file "jit.cubin" has an earlier result. */
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call) \
	((call) != 0 ? (printf("failed: %s\n", #call), exit(1)) : (void)0)

enum { SHARED = 100 << 10, ROOM = 1 << 20 };

static _Alignas(8) char image[ROOM];
static CUcontext contexts[2];
static CUdeviceptr results[2];
static CUkernel kernel;
static __typeof__(&cuLaunchKernelEx) launch_ex;

static int read_file(const char *path) {
	FILE *file = fopen(path, "rb");
	return file && fread(image, 1, ROOM - 1, file) > 0 && !fclose(file);
}

static void compile(void) {
	nvrtcProgram program;
	size_t size;
	CHECK(nvrtcCreateProgram(&program, image, "jit.cu", 0, NULL, NULL));
	/* NVRTC's own cache needs the real driver. */
	CHECK(nvrtcCompileProgram(program, 4, (const char *[]){"-no-cache", "-arch=sm_90", "-I.", "-DFROM_HOST=0x5EED0000"}));
	CHECK(nvrtcGetCUBINSize(program, &size) || nvrtcGetCUBIN(program, image) || nvrtcDestroyProgram(&program));
	FILE *file = fopen("jit.cubin", "wb");
	CHECK(fwrite(image, 1, size, file) != size || fclose(file));
}

static void load_library(const char *name) {
	__typeof__(&cuGetProcAddress) lookup = (__typeof__(lookup))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
	__typeof__(&cuLibraryLoadData) load;
	__typeof__(&cuLibraryGetKernel) get;
	CUlibrary library;
	CHECK(lookup("cuLibraryLoadData", (void **)&load, CUDA_VERSION, 0, NULL) || lookup("cuLibraryGetKernel", (void **)&get, CUDA_VERSION, 0, NULL));
	CHECK(lookup("cuLaunchKernelEx", (void **)&launch_ex, CUDA_VERSION, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
	CHECK(load(&library, image, NULL, NULL, 0, NULL, NULL, 0) || get(&kernel, library, name));
}

static void *second_thread(void *unused) {
	CHECK(cuCtxSetCurrent(contexts[1]));
	CHECK(launch_ex(&(CUlaunchConfig){4, 1, 1, 32, 1, 1}, (CUfunction)kernel, (void *[]){&results[1]}, NULL));
	return unused;
}

int main(int argc, char **argv) {
	const char *mode = argc > 4 ? argv[4] : "";
	CUmodule module;
	CUfunction function;
	CUgraph graph;
	CUgraphExec instance = NULL;
	CUdeviceptr gain;
	size_t size;
	void *params[] = {&results[0]};
	CHECK(cuInit(0));
	for (int i = 1; i >= 0; i--) CHECK(cuDevicePrimaryCtxRetain(&contexts[i], i) || cuCtxSetCurrent(contexts[i]) || cuMemAlloc(&results[i], 4096));
	if (strstr(argv[1], ".cubin")) CHECK(!read_file(argv[1]));
	else if (!read_file("jit.cubin") && read_file(argv[1])) compile();
	CHECK(cuModuleLoadData(&module, image) || cuModuleGetFunction(&function, module, argv[2]) || cuModuleGetGlobal(&gain, &size, module, "gain"));
	load_library(argv[2]);
	if (!strcmp(mode, "bad")) CHECK(!cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, SHARED, NULL, params, NULL));
	CHECK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, SHARED));
	if (!strcmp(mode, "graph")) {
		CHECK(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL) || cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, NULL, params, NULL));
		CHECK(cuStreamEndCapture(NULL, &graph) || cuGraphInstantiate(&instance, graph, 0));
	}
	char last[64] = "", line[64];
	for (int round = 0, rounds = atoi(argv[3]); rounds ? round < rounds : access("stop", F_OK); round++) {
		pthread_t thread;
		int added = strstr(argv[2], "amplify") ? round + 1 : 0, values[2];
		if (round == 1 && !strcmp(mode, "fork") && fork() == 0) last[0] = 0;
		CHECK(pthread_create(&thread, NULL, second_thread, NULL) || cuMemcpyHtoD(gain, &added, sizeof added));
		CHECK(instance ? cuGraphLaunch(instance, NULL) : cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, SHARED, NULL, params, NULL));
		CHECK(pthread_join(thread, NULL) || cuMemcpyDtoH(&values[0], results[0], sizeof(int)) || cuMemcpyDtoH(&values[1], results[1], sizeof(int)));
		snprintf(line, sizeof line, "result %d %d", values[0] - added, values[1]);
		if (strcmp(line, last)) puts(strcpy(last, line)), fflush(stdout);
		if (!rounds) usleep(10000);
	}
	wait(NULL);
	return 0;
}
