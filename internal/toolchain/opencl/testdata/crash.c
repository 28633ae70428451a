// An OpenCL driver that has a device, and crashes when asked for a context. With AT_ONCE, it crashes before that.
#include <stdlib.h>
#include <string.h>

static void *table[34];
static void *object = table;

static int deviceIDs(void *platform, unsigned long kind, unsigned room, void **devices, unsigned *count) {
  *devices = &object;
  return 0;
}

static int deviceInfo(void *device, unsigned name, size_t room, char *value, size_t *size) {
  if (size) *size = sizeof "fake";
  if (value) strcpy(value, "fake");
  return 0;
}

static int platformIDs(unsigned room, void **platforms, unsigned *count) {
#ifdef AT_ONCE
  abort();
#endif
  for (int i = 0; i < 34; i++) table[i] = abort;
  table[2] = deviceIDs;
  table[3] = deviceInfo;
  *platforms = &object;
  return 0;
}

void *clGetExtensionFunctionAddress(const char *name) { return platformIDs; }
