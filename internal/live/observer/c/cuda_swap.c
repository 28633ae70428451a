/* Loads the code of an order beside the program's own, and makes it ready for one launch. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

/* An image, loaded in one context. It is never unloaded, since its launches may still be running. */
struct loaded {
	const char *image;
	uint32_t module;
	unsigned long long context;
	void *handle;
	struct loaded *next;
};

struct replacement {
	struct loaded *in;
	void *function;
	struct replacement *next;
};

static struct loaded *images;

bool is_stream_capturing(const struct launch *launch) {
	int status = 0;
	return CU(cuStreamIsCapturing, launch->config.stream, &status) || status;
}

int begin_visit(const struct launch *launch, struct visit *visit) {
	void *current = NULL, *context = NULL;
	*visit = (struct visit){.function = launch->handle, .capture_mode = CAPTURE_MODE_RELAXED};
	CU(cuThreadExchangeStreamCaptureMode, &visit->capture_mode);
	int error = CU(cuCtxGetCurrent, &current);
	if (!error) error = CU(cuStreamGetCtx, launch->config.stream, &context);
	if (!error && context != current) visit->pushed = !(error = CU(cuCtxPushCurrent_v2, context));
	if (!error) error = CU(cuCtxGetId, context, &visit->context);
	if (!error && launch->is_kernel) error = CU(cuKernelGetFunction, &visit->function, launch->handle);
	return error ? error : CU(cuFuncGetModule, &visit->module, visit->function);
}

void end_visit(struct visit *visit) {
	void *context;
	if (visit->pushed) CU(cuCtxPopCurrent_v2, &context);
	CU(cuThreadExchangeStreamCaptureMode, &visit->capture_mode);
}

static struct loaded *load(const struct swap *swap, unsigned long long context, int *error) {
	for (struct loaded *in = images; in; in = in->next) {
		if (in->context == context && in->module == swap->module && !strcmp(in->image, swap->image)) return in;
	}
	char *image = read_file(swap->image);
	struct loaded *in = image ? malloc(sizeof *in) : NULL;
	if (in) *in = (struct loaded){swap->image, swap->module, context, NULL, images};
	if (in && !(*error = CU(cuModuleLoadData, &in->handle, image))) {
		images = in;
	} else {
		free(in);
		in = NULL;
	}
	free(image);
	return in;
}

static bool same_parameters(void *old, void *new) {
	for (size_t i = 0;; i++) {
		size_t offset[2] = {0}, size[2] = {0};
		int ended = CU(cuFuncGetParamInfo, old, i, &offset[0], &size[0]);
		if (ended != CU(cuFuncGetParamInfo, new, i, &offset[1], &size[1]) || ended == ERROR_NOT_FOUND) return false;
		if (ended) return true;
		if (offset[0] != offset[1] || size[0] != size[1]) return false;
	}
}

/* It needs the lock. */
static struct replacement *replacement_of(struct function *f, struct swap *swap, const struct visit *visit) {
	int error = 0;
	void *function;
	struct loaded *in = load(swap, visit->context, &error);
	struct replacement *r = f->replacements;
	while (r && r->in != in) r = r->next;
	if (r) return r;
	if (!in || (error = CU(cuModuleGetFunction, &function, in->handle, swap->new_name))) {
		refuse_swap(f, swap, "load", error);
	} else if (!same_parameters(visit->function, function)) {
		refuse_swap(f, swap, "parameters", 0);
	} else if ((r = malloc(sizeof *r))) {
		*r = (struct replacement){in, function, f->replacements};
		f->replacements = r;
	}
	return r;
}

/* The program may set an attribute at any time, so they are compared before each launch. */
static int carry_attributes(void *old, void *new, const struct swap *swap, const struct launch *launch) {
	static const int carried[] = {
		FUNC_MAX_DYNAMIC_SHARED, FUNC_CARVEOUT, FUNC_NON_PORTABLE_CLUSTER, FUNC_CLUSTER_POLICY, FUNC_CLUSTER_WIDTH, FUNC_CLUSTER_HEIGHT, FUNC_CLUSTER_DEPTH,
	};
	for (size_t i = 0; i < COUNT(carried); i++) {
		int wanted, present;
		if (CU(cuFuncGetAttribute, &wanted, carried[i], old) || CU(cuFuncGetAttribute, &present, carried[i], new)) continue;
		if (carried[i] == FUNC_MAX_DYNAMIC_SHARED) { /* Its default and its maximum depend on the code. */
			int needed = (int)(swap->has_shared ? swap->shared : launch->config.shape.shared);
			wanted = needed > present && (needed <= wanted || swap->has_shared) ? needed : present;
		}
		int error = wanted == present ? 0 : CU(cuFuncSetAttribute, new, carried[i], wanted);
		if (error) return error;
	}
	return 0;
}

/* The host goes on writing the old module's constants. A copy in the launch's own stream gives
 * the new code the very values that the old would have read. */
static int copy_constants(const struct swap *swap, void *old, void *new, void *stream) {
	for (struct constant *constant = swap->constants; constant; constant = constant->next) {
		uint64_t from, to;
		size_t size, new_size;
		int error = CU(cuModuleGetGlobal_v2, &from, &size, old, constant->old_name);
		if (!error) error = CU(cuModuleGetGlobal_v2, &to, &new_size, new, constant->new_name);
		if (!error) error = size == new_size ? CU(cuMemcpyDtoDAsync_v2, to, from, size, stream) : ERROR_NOT_FOUND;
		if (error) return error;
	}
	return 0;
}

void *prepare_cuda_swap(struct function *f, struct swap *swap, const struct launch *launch) {
	struct visit visit;
	struct replacement *r = NULL;
	int error = begin_visit(launch, &visit);
	if (error) {
		refuse_swap(f, swap, "load", error);
	} else {
		pthread_mutex_lock(&lock);
		r = replacement_of(f, swap, &visit);
		if (r && (error = carry_attributes(visit.function, r->function, swap, launch))) refuse_swap(f, swap, "attributes", error);
		pthread_mutex_unlock(&lock);
	}
	if (r && !error && (error = copy_constants(swap, visit.module, r->in->handle, launch->config.stream))) refuse_swap(f, swap, "data", error);
	end_visit(&visit);
	return r && !error ? r->function : NULL;
}
