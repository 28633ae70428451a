/* CUDA's driver API: loads and launches. */
#include "driver.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct library cuda = {.prefix = "libcuda.so"};

/* What a launched handle stands for. The driver reuses handles, but only after it has made new ones:
 * each such call starts an epoch, in which every handle is asked for its name again. */
struct binding {
	void *handle;
	struct function *_Atomic function;
	_Atomic uint64_t epoch;
	_Atomic bool is_kernel;
	struct module *library; /* of a CUkernel */
};

static struct map modules, bindings;
static struct binding *_Atomic recent[4096];
static _Atomic uint64_t epoch = 1;

void restart_cuda(void) { epoch++; }

static int capability(void) {
	int device, major = 0, minor = 0;
	void *context = NULL;
	if (CU(cuCtxGetCurrent, &context) || !context || CU(cuCtxGetDevice, &device)) device = 0;
	CU(cuDeviceGetAttribute, &major, DEVICE_MAJOR, device);
	CU(cuDeviceGetAttribute, &minor, DEVICE_MINOR, device);
	return major * 10 + minor;
}

static struct binding *binding_of(void *handle) {
	struct binding *b = map_get(&bindings, handle);
	if (!b && (b = calloc(1, sizeof *b))) {
		b->handle = handle;
		map_set(&bindings, handle, b);
	}
	return b;
}

static bool name_as(bool is_kernel, struct binding *b, const char **name, struct module **module) {
	void *owner;
	if (is_kernel ? CU(cuKernelGetName, name, b->handle) : CU(cuFuncGetName, name, b->handle)) return false;
	int error = is_kernel ? CU(cuKernelGetLibrary, &owner, b->handle) : CU(cuFuncGetModule, &owner, b->handle);
	*module = !error ? map_get(&modules, owner) : is_kernel ? b->library : NULL;
	b->is_kernel = is_kernel;
	return *name != NULL;
}

struct function *cuda_function(void *handle, bool *is_kernel) {
	if (!handle || !observing()) return NULL;
	struct binding *_Atomic *cached = &recent[(uintptr_t)handle * 0x9e3779b97f4a7c15u >> 52], *b = *cached;
	if (!b || b->handle != handle || b->epoch != epoch) {
		pthread_mutex_lock(&lock);
		if ((b = binding_of(handle)) && b->epoch != epoch) {
			const char *name = NULL;
			struct module *module;
			bool named = name_as(b->is_kernel, b, &name, &module) || name_as(!b->is_kernel, b, &name, &module);
			if (!named) table->lost = 1;
			b->function = named ? function_in(module, name, capability()) : NULL;
			b->epoch = epoch;
		}
		*cached = b;
		pthread_mutex_unlock(&lock);
		if (!b) return NULL;
	}
	*is_kernel = b->is_kernel;
	return b->function;
}

/* Finds the bytes of an image: the driver is not told their number. */
static const char *image_extent(const char *image, size_t *size) {
	uint32_t magic = 0;
	if (strnlen(image, sizeof magic) == sizeof magic) memcpy(&magic, image, sizeof magic);
	if (magic == 0x466243b1) { /* cudart's wrapper */
		memcpy(&image, image + 8, sizeof image);
		return image_extent(image, size);
	}
	if (magic == 0xba55ed50) {
		uint16_t header;
		memcpy(&header, image + 6, sizeof header);
		memcpy(size, image + 8, sizeof *size);
		*size += header;
	} else if (!memcmp(&magic, ELFMAG, SELFMAG)) {
		Elf64_Ehdr elf;
		memcpy(&elf, image, sizeof elf);
		size_t sections = elf.e_shoff + (size_t)elf.e_shentsize * elf.e_shnum, segments = elf.e_phoff + (size_t)elf.e_phentsize * elf.e_phnum;
		*size = sections > segments ? sections : segments;
	} else {
		*size = strlen(image);
	}
	return image;
}

static bool lacks_image(int error) {
	enum { NO_BINARY_FOR_GPU = 209, INVALID_PTX = 218, UNSUPPORTED_PTX_VERSION = 222 };
	return error == NO_BINARY_FOR_GPU || error == INVALID_PTX || error == UNSUPPORTED_PTX_VERSION;
}

/* It needs the lock. */
static void note_load_error(struct module *module, int error) {
	if (!module || !lacks_image(error)) return;
	struct event e = event_begin("unloadable");
	event_add(&e, ",\"module\":%u,\"error\":%d,\"capability\":%d", module->id, error, capability());
	event_send(&e);
}

/* An installed library is large and holds still, so its images are named by their place. Others are copied. */
static void describe_image(struct event *e, uint32_t id, const char *image, const char *path) {
	enum { MAX_COPY = 256 << 20 };
	struct origin origin = {0};
	struct stat file;
	size_t size = 0;
	char *text = NULL, name[32];
	if (!path && (image = image_extent(image, &size)) && origin_of(image, &origin)) path = origin.path;
	char *real = path ? realpath(path, NULL) : NULL;
	if (real && !stat(real, &file)) {
		event_text(e, "file", real);
		event_add(e, ",\"modified\":%lld", file.st_mtim.tv_sec * 1000000000LL + file.st_mtim.tv_nsec);
		if (image) event_add(e, ",\"embedded\":true");
		else size = (size_t)file.st_size;
	}
	if (real && is_installed(real)) {
		event_add(e, ",\"installed\":true,\"offset\":%llu,\"size\":%zu", (unsigned long long)origin.offset, size);
	} else if (size <= MAX_COPY && (image || (image = text = read_path(path, &size)))) {
		snprintf(name, sizeof name, "module-%u", id);
		write_file(name, image, size);
	}
	free(text);
	free(real);
}

static int note_load(int error, void **handle, const void *image, const char *path) {
	if ((error && !lacks_image(error)) || !observing()) return error;
	pthread_mutex_lock(&lock);
	uint32_t id = next_module_id();
	struct event e = event_begin("module");
	event_text(&e, "api", "cuda");
	describe_image(&e, id, image, path);
	struct module *module = add_module(id, &e);
	if (!error) map_set(&modules, *handle, module);
	note_load_error(module, error);
	epoch++;
	pthread_mutex_unlock(&lock);
	return error;
}

CUDA_HOOK(cuModuleLoad, cuModuleLoad, 12000, false, void **module, const char *path) {
	return note_load(REAL(cuModuleLoad)(module, path), module, NULL, path);
}

CUDA_HOOK(cuModuleLoadData, cuModuleLoadData, 12000, false, void **module, const void *image) {
	return note_load(REAL(cuModuleLoadData)(module, image), module, image, NULL);
}

CUDA_HOOK(cuModuleLoadFatBinary, cuModuleLoadFatBinary, 12000, false, void **module, const void *image) {
	return note_load(REAL(cuModuleLoadFatBinary)(module, image), module, image, NULL);
}

CUDA_HOOK(cuModuleLoadDataEx, cuModuleLoadDataEx, 12000, false, void **module, const void *image, unsigned count, void *options, void *values) {
	return note_load(REAL(cuModuleLoadDataEx)(module, image, count, options, values), module, image, NULL);
}

#define LIBRARY_OPTIONS void *jit, void *jit_values, unsigned jit_count, void *options, void *values, unsigned count

CUDA_HOOK(cuLibraryLoadData, cuLibraryLoadData, 12000, false, void **library, const void *image, LIBRARY_OPTIONS) {
	return note_load(REAL(cuLibraryLoadData)(library, image, jit, jit_values, jit_count, options, values, count), library, image, NULL);
}

CUDA_HOOK(cuLibraryLoadFromFile, cuLibraryLoadFromFile, 12000, false, void **library, const char *path, LIBRARY_OPTIONS) {
	return note_load(REAL(cuLibraryLoadFromFile)(library, path, jit, jit_values, jit_count, options, values, count), library, NULL, path);
}

static void forget(void *handle) {
	if (!observing()) return;
	pthread_mutex_lock(&lock);
	map_set(&modules, handle, NULL);
	epoch++;
	pthread_mutex_unlock(&lock);
}

CUDA_HOOK(cuModuleUnload, cuModuleUnload, 12000, false, void *module) {
	forget(module);
	return REAL(cuModuleUnload)(module);
}

CUDA_HOOK(cuLibraryUnload, cuLibraryUnload, 12000, false, void *library) {
	forget(library);
	return REAL(cuLibraryUnload)(library);
}

CUDA_HOOK(cuLibraryGetKernel, cuLibraryGetKernel, 12000, false, void **kernel, void *library, const char *name) {
	int error = REAL(cuLibraryGetKernel)(kernel, library, name);
	if (!observing()) return error;
	pthread_mutex_lock(&lock);
	struct binding *b = error ? NULL : binding_of(*kernel);
	if (b) {
		b->is_kernel = true;
		b->library = map_get(&modules, library);
		b->epoch = 0;
	}
	note_load_error(map_get(&modules, library), error);
	pthread_mutex_unlock(&lock);
	return error;
}

/* A library has a module in each context. It needs the lock. */
static void note_instance(struct module *library, void *module) {
	if (map_get(&modules, module) == library) return;
	map_set(&modules, module, library);
	epoch++;
}

CUDA_HOOK(cuLibraryGetModule, cuLibraryGetModule, 12000, false, void **module, void *library) {
	int error = REAL(cuLibraryGetModule)(module, library);
	if (!observing()) return error;
	pthread_mutex_lock(&lock);
	if (!error) note_instance(map_get(&modules, library), *module);
	note_load_error(map_get(&modules, library), error);
	pthread_mutex_unlock(&lock);
	return error;
}

CUDA_HOOK(cuKernelGetFunction, cuKernelGetFunction, 12000, false, void **function, void *kernel) {
	int error = REAL(cuKernelGetFunction)(function, kernel);
	if (!observing()) return error;
	void *module;
	pthread_mutex_lock(&lock);
	struct binding *of_kernel = map_get(&bindings, kernel), *b = error ? NULL : binding_of(*function);
	struct module *library = of_kernel ? of_kernel->library : NULL;
	if (b && !CU(cuFuncGetModule, &module, *function)) {
		note_instance(library, module);
		b->is_kernel = false;
		b->epoch = 0;
	}
	note_load_error(library, error);
	pthread_mutex_unlock(&lock);
	return error;
}

/* Hands a launch to the driver, with the entry point and the very arguments that the program used. */
typedef int submit_function(void *real, const struct launch *launch, const struct launch_config *config, void *function);

static inline int observe_launch(void *real, submit_function *submit, bool per_thread, const struct launch_config *config, struct launch launch) {
	struct function *f = config ? cuda_function(launch.handle, &launch.is_kernel) : NULL;
	if (!f) return submit(real, &launch, config, launch.handle);
	bool fresh = note_shape(f, &config->shape) && settings.capture_limit;
	struct swap *swap = swap_for(f);
	if (swap || fresh) {
		launch.config = *config;
		if (per_thread && !config->stream) launch.config.stream = (void *)STREAM_PER_THREAD;
		/* A graph gets the program's own code: no later order could take other code out again. */
		if (is_stream_capturing(&launch)) return submit(real, &launch, config, launch.handle);
	}
	const char *variables = fresh && !swap ? capture_wanted(f) : NULL;
	if (variables) capture_cuda(f, &launch, variables);
	void *replacement = swap ? prepare_cuda_swap(f, swap, &launch) : NULL;
	struct launch_config swapped = *config;
	if (replacement && swap->has_shared) swapped.shape.shared = swap->shared;
	int refusal = replacement ? submit(real, &launch, &swapped, replacement) : 0;
	if (replacement && !refusal) {
		count_launch(f, swap, 0);
		return 0;
	}
	int error = submit(real, &launch, config, launch.handle);
	if (refusal && !error) refuse_swap(f, swap, "launch", refusal);
	count_launch(f, NULL, error);
	return error;
}

#define SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared
#define SHAPE_OF(s) s.grid[0], s.grid[1], s.grid[2], s.block[0], s.block[1], s.block[2], s.shared
#define CONFIG &(struct launch_config){.shape = {{gx, gy, gz}, {bx, by, bz}, shared}, .stream = stream}

static int submit_plain(void *real, const struct launch *l, const struct launch_config *c, void *function) {
	return ((int (*)(void *, SHAPE, void *, void **, void **))real)(function, SHAPE_OF(c->shape), c->stream, l->params, l->extra);
}

static int submit_cooperative(void *real, const struct launch *l, const struct launch_config *c, void *function) {
	return ((int (*)(void *, SHAPE, void *, void **))real)(function, SHAPE_OF(c->shape), c->stream, l->params);
}

static int submit_extended(void *real, const struct launch *l, const struct launch_config *c, void *function) {
	return ((int (*)(const struct launch_config *, void *, void **, void **))real)(c, function, l->params, l->extra);
}

#define LAUNCH_HOOKS(suffix, per_thread) \
	CUDA_HOOK(cuLaunchKernel##suffix, cuLaunchKernel, 12000, per_thread, void *f, SHAPE, void *stream, void **params, void **extra) { \
		struct launch launch = {.handle = f, .params = params, .extra = extra}; \
		return observe_launch((void *)REAL(cuLaunchKernel##suffix), submit_plain, per_thread, CONFIG, launch); \
	} \
	CUDA_HOOK(cuLaunchCooperativeKernel##suffix, cuLaunchCooperativeKernel, 12000, per_thread, void *f, SHAPE, void *stream, void **params) { \
		struct launch launch = {.handle = f, .params = params, .cooperative = true}; \
		return observe_launch((void *)REAL(cuLaunchCooperativeKernel##suffix), submit_cooperative, per_thread, CONFIG, launch); \
	} \
	CUDA_HOOK(cuLaunchKernelEx##suffix, cuLaunchKernelEx, 12000, per_thread, const struct launch_config *config, void *f, void **params, void **extra) { \
		struct launch launch = {.handle = f, .params = params, .extra = extra}; \
		return observe_launch((void *)REAL(cuLaunchKernelEx##suffix), submit_extended, per_thread, config, launch); \
	}

LAUNCH_HOOKS(, false)
LAUNCH_HOOKS(_ptsz, true)

typedef int lookup_function(const char *symbol, void **found, int version, uint64_t flags, int *status);

/* One name stands for several forms, by version and flags. A hook is given only for the very
 * function that its own version and flags find, so a form that is newer than the observer passes by. */
static int hook_found(int error, lookup_function *lookup, const char *symbol, void **found) {
	struct hook *const *lists[] = {cuda_hooks, graph_hooks};
	for (size_t i = 0; !error && *found && i < COUNT(lists); i++) {
		for (struct hook *const *at = lists[i], *hook; (hook = *at); at++) {
			void *form = NULL, *none = NULL;
			int status, flags = hook->per_thread ? PROC_PER_THREAD_STREAM : PROC_LEGACY_STREAM;
			if (strcmp(hook->base, symbol) || lookup(symbol, &form, hook->version, (uint64_t)flags, &status) || form != *found) continue;
			if (form != hook->entry) atomic_compare_exchange_strong(&hook->real, &none, form);
			*found = hook->entry;
			return 0;
		}
	}
	return error;
}

CUDA_HOOK(cuGetProcAddress_v2, cuGetProcAddress, 12000, false, const char *symbol, void **found, int version, uint64_t flags, int *status) {
	lookup_function *real = REAL(cuGetProcAddress_v2);
	return hook_found(real(symbol, found, version, flags, status), real, symbol, found);
}

CUDA_HOOK(cuGetProcAddress, cuGetProcAddress, 11030, false, const char *symbol, void **found, int version, uint64_t flags) {
	int error = REAL(cuGetProcAddress)(symbol, found, version, flags);
	lookup_function *lookup = (lookup_function *)library_symbol(&cuda, "cuGetProcAddress_v2");
	return lookup ? hook_found(error, lookup, symbol, found) : error;
}

struct hook *const cuda_hooks[] = {
	&hook_cuGetProcAddress_v2, &hook_cuGetProcAddress,
	&hook_cuModuleLoad, &hook_cuModuleLoadData, &hook_cuModuleLoadDataEx, &hook_cuModuleLoadFatBinary, &hook_cuModuleUnload,
	&hook_cuLibraryLoadData, &hook_cuLibraryLoadFromFile, &hook_cuLibraryUnload,
	&hook_cuLibraryGetKernel, &hook_cuLibraryGetModule, &hook_cuKernelGetFunction,
	&hook_cuLaunchKernel, &hook_cuLaunchKernelEx, &hook_cuLaunchCooperativeKernel,
	&hook_cuLaunchKernel_ptsz, &hook_cuLaunchKernelEx_ptsz, &hook_cuLaunchCooperativeKernel_ptsz,
	NULL,
};
