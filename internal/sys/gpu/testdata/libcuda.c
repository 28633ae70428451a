// A stand-in for NVIDIA's driver. Its GPUs are the last two digits of each entry
// of CUDA_VISIBLE_DEVICES, or of FAKE_GPUS, read as a compute capability.
// A module is a text file: the capability that it fits, and the result of loading it there.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int gpus[8], count;
static __thread long current;

int cuInit(unsigned flags) {
  char *list = getenv("CUDA_VISIBLE_DEVICES");
  if (!list) list = getenv("FAKE_GPUS");
  for (char *gpu = strtok(strdup(list), ","); gpu; gpu = strtok(NULL, ","))
    gpus[count++] = atoi(gpu + strlen(gpu) - 2);
  return count ? 0 : 100;
}
int cuDeviceGetCount(int *n) { return *n = count, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  return *value = attribute == 75 ? gpus[device] / 10 : gpus[device] % 10, 0;
}
int cuDevicePrimaryCtxRetain(long *context, int device) { return *context = gpus[device], 0; }
int cuCtxSetCurrent(long context) { return current = context, 0; }

int cuModuleLoad(void **module, const char *path) {
  const char *loading = getenv("CUDA_MODULE_LOADING");
  int fits, result;
  if (!current) return 201;
  if (fscanf(fopen(path, "r"), "%d %d", &fits, &result) != 2) abort();
  if (fits != current) return 209;
  return loading && !strcmp(loading, "EAGER") ? result : 0;
}
int cuGetErrorName(int code, const char **name) {
  *name = code == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : code == 200 ? "CUDA_ERROR_INVALID_IMAGE"
        : code == 209 ? "CUDA_ERROR_NO_BINARY_FOR_GPU" : NULL;
  return !*name;
}
int cuGetErrorString(int code, const char **text) { return *text = "its text", 0; }
