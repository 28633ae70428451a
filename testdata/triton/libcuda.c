/* A driver that runs nothing. It logs each launch that differs from the last in its module or its shared memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct function {
	long module;
	char *name;
};

int cuModuleLoadData(long *module, const void *image) {
	static long count;
	return *module = ++count, 0;
}

int cuModuleGetFunction(struct function **f, long module, const char *name) {
	*f = malloc(sizeof **f);
	return **f = (struct function){module, strdup(name)}, 0;
}

int cuLaunchKernel(struct function *f, int gx, int gy, int gz, int bx, int by, int bz, int shared, void *stream, void *params, void *extra) {
	static long last[2];
	if (last[0] != f->module || last[1] != shared) printf("launch module=%ld shared=%d\n", f->module, shared), fflush(stdout);
	return last[0] = f->module, last[1] = shared, 0;
}

int cuFuncGetName(const char **name, struct function *f) { return *name = f->name, 0; }
int cuFuncGetModule(long *module, struct function *f) { return *module = f->module, 0; }
int cuFuncGetParamInfo(void *f, size_t index, size_t *offset, size_t *size) { return 1; }
int cuFuncGetAttribute(int *value, int attribute, void *f) { return *value = 0, 0; }
int cuFuncSetAttribute(void *f, int attribute, int value) { return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuCtxGetCurrent(long *context) { return *context = 1, 0; }
int cuCtxGetDevice(int *device) { return *device = 0, 0; }
int cuCtxGetId(void *context, long long *id) { return *id = 1, 0; }
int cuStreamGetCtx(void *stream, long *context) { return *context = 1, 0; }
int cuStreamIsCapturing(void *stream, int *status) { return *status = 0, 0; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return 0; }
