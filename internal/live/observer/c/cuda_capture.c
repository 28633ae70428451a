/* Stores one CUDA launch: its arguments, the module's variables, and the allocations that those lead to. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REGIONS = 16384, PIECE = 8 << 20, MAX_MISSES = 100000 };

struct region {
	uint64_t address, size;
};

struct capture {
	char file[32];
	struct event event;
	struct region regions[MAX_REGIONS];
	size_t count, last_hit;
	uint64_t total;
	unsigned misses;
	const char *refusal;
	uint64_t piece[PIECE / 8];
};

static bool is_known(struct capture *c, uint64_t address) {
	for (size_t n = 0, i = c->last_hit; n < c->count; n++, i = (i + 1) % c->count) {
		if (address - c->regions[i].address < c->regions[i].size) {
			c->last_hit = i;
			return true;
		}
	}
	return false;
}

/* Its size is 0 if there is none, or it is part of the capture. */
static struct region mapping_at(struct capture *c, uint64_t address) {
	uint64_t base;
	size_t size;
	return is_known(c, address) || CU(cuMemGetAddressRange_v2, &base, &size, address) ? (struct region){0} : (struct region){base, size};
}

/* An allocation from a growing pool is one reserved range with many mappings, and a tensor can span several. */
static bool add_allocation(struct capture *c, uint64_t address) {
	unsigned type = 0;
	uint64_t start = 0;
	size_t size = 0;
	int attributes[] = {POINTER_MEMORY_TYPE, POINTER_RANGE_START, POINTER_RANGE_SIZE};
	void *values[] = {&type, &start, &size};
	if (CU(cuPointerGetAttributes, COUNT(attributes), attributes, values, address) || !type) return false;
	struct region whole = mapping_at(c, address), next;
	if (!whole.size) return false;
	while (whole.address + whole.size < start + size && (next = mapping_at(c, whole.address + whole.size)).size) whole.size += next.size;
	while (whole.address > start && (next = mapping_at(c, whole.address - 1)).size) whole = (struct region){next.address, next.size + whole.size};
	if (c->count == MAX_REGIONS) c->refusal = "regions";
	else c->regions[c->count++] = whole, c->total += whole.size;
	return true;
}

/* Any aligned word may be a pointer. In bulk data only those near a known allocation are asked about. */
static void follow_pointers(struct capture *c, const void *data, size_t size, bool bulk) {
	uint64_t near = bulk ? c->regions[0].address >> 40 : 0;
	for (size_t at = 0; at + 8 <= size; at += 8) {
		uint64_t word;
		memcpy(&word, (const char *)data + at, 8);
		if (word < (uint64_t)1 << 32 || word >> 57 || (bulk && ((word >> 40) - near + 1 > 2 || c->misses > MAX_MISSES))) continue;
		if (!is_known(c, word) && !add_allocation(c, word)) c->misses++;
	}
}

/* Appends device memory to the capture's file. */
static void save(struct capture *c, struct region r, bool bulk) {
	for (uint64_t at = 0; at < r.size && !c->refusal; at += PIECE) {
		size_t size = r.size - at < PIECE ? r.size - at : PIECE;
		if (CU(cuMemcpyDtoH_v2, c->piece, r.address + at, size)) c->refusal = "read";
		else if (!append_file(c->file, c->piece, size)) c->refusal = "disk";
		else follow_pointers(c, c->piece, size, bulk);
	}
}

static void add_arguments(struct capture *c, const struct launch *launch, void *function) {
	const char *packed = NULL;
	size_t offset, size, packed_size = 0;
	for (void **extra = launch->params ? NULL : launch->extra; extra && *extra; extra += 2) {
		if (*extra == (void *)EXTRA_BUFFER) packed = extra[1];
		if (*extra == (void *)EXTRA_SIZE) packed_size = *(size_t *)extra[1];
	}
	event_add(&c->event, ",\"arguments\":[");
	for (size_t i = 0; !c->refusal && !CU(cuFuncGetParamInfo, function, i, &offset, &size); i++) {
		const void *value = launch->params ? launch->params[i] : packed && offset + size <= packed_size ? packed + offset : NULL;
		if (!value) {
			c->refusal = "arguments";
			break;
		}
		event_add(&c->event, "%s{\"bytes\":", i ? "," : "");
		event_hex(&c->event, value, size);
		event_add(&c->event, "}");
		follow_pointers(c, value, size, false);
	}
	event_add(&c->event, "]");
}

static void add_settings(struct capture *c, const struct launch *launch, void *function) {
	int device = 0, value;
	char uuid[16] = {0};
	if (!CU(cuCtxGetDevice, &device)) CU(cuDeviceGetUuid_v2, uuid, device);
	event_shape(&c->event, &launch->config.shape);
	event_add(&c->event, ",\"cooperative\":%s,\"device\":", launch->cooperative ? "true" : "false");
	event_hex(&c->event, uuid, sizeof uuid);
	event_add(&c->event, ",\"launch_attributes\":");
	event_hex(&c->event, launch->config.attributes, (size_t)launch->config.attribute_count * LAUNCH_ATTRIBUTE_SIZE);
	event_add(&c->event, ",\"function_attributes\":{");
	for (int attribute = FUNC_MAX_DYNAMIC_SHARED, count = 0; attribute <= FUNC_CLUSTER_POLICY; attribute++) {
		if (!CU(cuFuncGetAttribute, &value, attribute, function)) event_add(&c->event, "%s\"%d\":%d", count++ ? "," : "", attribute, value);
	}
	event_add(&c->event, "}");
}

/* The file holds the regions end to end, in the order of the event: first the variables. */
static void add_memory(struct capture *c, void *module, const char *variables) {
	const char *separator = "";
	event_add(&c->event, ",\"regions\":[");
	for (const char *end; !c->refusal && (end = strchr(variables, '\n')); variables = end + 1) {
		char *name = strndup(variables, (size_t)(end - variables));
		uint64_t address;
		size_t size;
		if (!name || CU(cuModuleGetGlobal_v2, &address, &size, module, name)) {
			c->refusal = "variable";
		} else if ((c->total += size) <= settings.capture_limit) {
			event_add(&c->event, "%s{\"size\":%zu", separator, size);
			event_text(&c->event, "variable", name);
			event_add(&c->event, "}");
			save(c, (struct region){address, size}, false);
			separator = ",";
		}
		free(name);
	}
	for (size_t i = 0; i < c->count && c->total <= settings.capture_limit; i++, separator = ",") {
		struct region r = c->regions[i];
		event_add(&c->event, "%s{\"address\":%llu,\"size\":%llu}", separator, (unsigned long long)r.address, (unsigned long long)r.size);
		save(c, r, true);
	}
	event_add(&c->event, "]");
	if (c->total > settings.capture_limit) c->refusal = "size";
}

void capture_cuda(struct function *f, const struct launch *launch, const char *variables) {
	struct visit visit;
	struct capture *c = calloc(1, sizeof *c);
	if (!c) return;
	snprintf(c->file, sizeof c->file, "capture-%u", next_capture_id());
	c->event = event_begin("capture");
	event_add(&c->event, ",\"function\":%u", f->id);
	event_text(&c->event, "file", c->file);
	if (begin_visit(launch, &visit) || CU(cuStreamSynchronize, launch->config.stream)) {
		c->refusal = "read";
	} else {
		add_settings(c, launch, visit.function);
		add_arguments(c, launch, visit.function);
		add_memory(c, visit.module, variables);
	}
	end_visit(&visit);
	if (c->refusal) {
		remove_file(c->file);
		refuse_capture(f, c->refusal, c->total);
		free(c->event.text);
	} else {
		event_send(&c->event);
	}
	free(c);
}
