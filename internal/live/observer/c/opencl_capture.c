/* Stores one OpenCL launch: its arguments, and the buffers among them. */
#include "opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE = 8 << 20 };

struct buffer {
	void *handle;
	size_t size;
};

struct capture {
	char file[32];
	struct event event;
	struct buffer *buffers;
	size_t count;
	uint64_t total;
	const char *refusal;
};

static void add_sizes(struct event *e, const char *key, uint32_t count, const size_t *sizes) {
	event_add(e, ",\"%s\":[", key);
	for (uint32_t i = 0; sizes && i < count; i++) event_add(e, "%s%zu", i ? "," : "", sizes[i]);
	event_add(e, "]");
}

/* Sub-buffers are stored as views of their parent, so that those which overlap still do. */
static void add_buffer(struct capture *c, void *handle) {
	struct buffer whole = {0};
	size_t offset = 0, size = 0, i = 0;
	if (CL(clGetMemObjectInfo, handle, MEM_SIZE, sizeof size, &size, NULL) || CL(clGetMemObjectInfo, handle, MEM_OFFSET, sizeof offset, &offset, NULL) ||
	    CL(clGetMemObjectInfo, handle, MEM_PARENT, sizeof whole.handle, &whole.handle, NULL)) c->refusal = "read";
	if (!whole.handle) whole.handle = handle;
	if (CL(clGetMemObjectInfo, whole.handle, MEM_SIZE, sizeof whole.size, &whole.size, NULL)) c->refusal = "read";
	while (i < c->count && c->buffers[i].handle != whole.handle) i++;
	if (i == c->count) c->buffers[c->count++] = whole, c->total += whole.size;
	event_add(&c->event, "{\"buffer\":{\"region\":%zu,\"offset\":%zu,\"size\":%zu}}", i, offset, size);
}

static void add_arguments(struct capture *c, const struct kernel *kernel) {
	event_add(&c->event, ",\"arguments\":[");
	for (uint32_t i = 0; i < kernel->argument_count; i++) {
		const struct argument *a = &kernel->arguments[i];
		event_add(&c->event, "%s", i ? "," : "");
		if (a->kind == LOCAL) {
			event_add(&c->event, "{\"local\":%zu}", a->size);
		} else if (a->kind != VALUE || kernel->incomplete) {
			c->refusal = "arguments";
		} else if (a->size == sizeof(void *) && is_buffer(*(void **)a->bytes)) {
			add_buffer(c, *(void **)a->bytes);
		} else {
			event_add(&c->event, "{\"bytes\":");
			event_hex(&c->event, a->bytes, a->size);
			event_add(&c->event, "}");
		}
	}
	event_add(&c->event, "]");
}

static void add_memory(struct capture *c, void *queue, uint32_t wait_count, void *const *waits) {
	void *piece = malloc(PIECE);
	if (c->total > settings.capture_limit) c->refusal = "size";
	event_add(&c->event, ",\"regions\":[");
	for (size_t i = 0; i < c->count; i++) {
		struct buffer b = c->buffers[i];
		event_add(&c->event, "%s{\"size\":%zu}", i ? "," : "", b.size);
		for (size_t at = 0; at < b.size && !c->refusal; at += PIECE) {
			size_t size = b.size - at < PIECE ? b.size - at : PIECE;
			if (!piece || CL(clEnqueueReadBuffer, queue, b.handle, true, at, size, piece, wait_count, waits, NULL)) c->refusal = "read";
			else if (!append_file(c->file, piece, size)) c->refusal = "disk";
		}
	}
	event_add(&c->event, "]");
	free(piece);
}

void capture_opencl(struct kernel *kernel, void *queue, const struct range *range, const struct shape *shape, uint32_t wait_count, void *const *waits) {
	struct capture c = {.buffers = calloc(kernel->argument_count + 1, sizeof *c.buffers)};
	char name[256] = "";
	void *device;
	if (!c.buffers) return;
	if (!CL(clGetCommandQueueInfo, queue, QUEUE_DEVICE, sizeof device, &device, NULL)) CL(clGetDeviceInfo, device, DEVICE_NAME, sizeof name - 1, name, NULL);
	snprintf(c.file, sizeof c.file, "capture-%u", next_capture_id());
	c.event = event_begin("capture");
	event_add(&c.event, ",\"function\":%u", kernel->function->id);
	event_text(&c.event, "file", c.file);
	event_text(&c.event, "device", name);
	event_shape(&c.event, shape);
	add_sizes(&c.event, "global_offset", range->dimensions, range->offset);
	add_sizes(&c.event, "global", range->dimensions, range->global);
	add_sizes(&c.event, "local", range->dimensions, range->local);
	add_arguments(&c, kernel);
	add_memory(&c, queue, wait_count, waits);
	if (c.refusal) {
		remove_file(c.file);
		refuse_capture(kernel->function, c.refusal, c.total);
		free(c.event.text);
	} else {
		event_send(&c.event);
	}
	free(c.buffers);
}
