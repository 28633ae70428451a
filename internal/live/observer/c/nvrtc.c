/* NVRTC: each compile is reported with its source and options, before it starts. */
#include "observer.h"

#include <stdlib.h>

static struct library nvrtc = {.prefix = "libnvrtc"};

/* The event that each program has gathered, until it is compiled or destroyed. */
static struct map programs;

static struct event *take(void *program) {
	pthread_mutex_lock(&lock);
	struct event *e = map_get(&programs, program);
	map_set(&programs, program, NULL);
	pthread_mutex_unlock(&lock);
	return e;
}

static void give(void *program, struct event *e) {
	pthread_mutex_lock(&lock);
	map_set(&programs, program, e);
	pthread_mutex_unlock(&lock);
}

static void add_list(struct event *e, const char *key, int count, const char *const *texts) {
	event_add(e, ",\"%s\":[", key);
	for (int i = 0; i < count; i++) {
		event_add(e, "%s", i ? "," : "");
		event_string(e, texts[i], texts[i] ? __builtin_strlen(texts[i]) : 0);
	}
	event_add(e, "]");
}

#define CREATE void **program, const char *source, const char *name, int count, const char *const *headers, const char *const *names

static int create(int (*real)(CREATE), CREATE) {
	int error = real(program, source, name, count, headers, names);
	struct event *e = !error && observing() ? calloc(1, sizeof *e) : NULL;
	if (!e) return error;
	event_text(e, "source", source);
	add_list(e, "headers", count, headers);
	add_list(e, "header_names", count, names);
	event_add(e, ",\"instances\":[\"\"");
	give(*program, e);
	return 0;
}

static int instantiate(int (*real)(void *, const char *), void *program, const char *expression) {
	int error = real(program, expression);
	struct event *e = !error && observing() ? take(program) : NULL;
	if (!e) return error;
	event_add(e, ",");
	event_string(e, expression, __builtin_strlen(expression));
	give(program, e);
	return 0;
}

static void discard(struct event *e) {
	if (e) free(e->text);
	free(e);
}

static int compile(int (*real)(void *, int, const char *const *), void *program, int count, const char *const *options) {
	struct event *gathered = observing() ? take(program) : NULL;
	struct origin library;
	if (gathered && !gathered->broken && (options || !count) && origin_of((void *)real, &library)) {
		struct event e = event_begin("compile");
		event_add(&e, "%s]", gathered->text);
		add_list(&e, "options", count, options);
		event_text(&e, "library", library.path);
		event_folder(&e);
		event_send(&e);
	}
	discard(gathered);
	return real(program, count, options);
}

static int destroy(int (*real)(void **), void **program) {
	if (program && observing()) discard(take(*program));
	return real(program);
}

/* A process may link to two versions of NVRTC, so an exported hook asks which one its caller has. */
#define NVRTC_HOOK(name, body, parameters, ...) \
	static struct hook hook_##name; \
	EXPORT int name parameters; \
	int name parameters { \
		void *real = next_symbol(#name, __builtin_return_address(0)); \
		return body(real ? (__typeof__(&name))real : REAL(name), __VA_ARGS__); \
	} \
	static int looked_up_##name parameters { return body(REAL(name), __VA_ARGS__); } \
	static struct hook hook_##name = {.symbol = #name, .entry = (void *)looked_up_##name, .library = &nvrtc};

NVRTC_HOOK(nvrtcCreateProgram, create, (CREATE), program, source, name, count, headers, names)
NVRTC_HOOK(nvrtcAddNameExpression, instantiate, (void *program, const char *expression), program, expression)
NVRTC_HOOK(nvrtcCompileProgram, compile, (void *program, int count, const char *const *options), program, count, options)
NVRTC_HOOK(nvrtcDestroyProgram, destroy, (void **program), program)

struct hook *const nvrtc_hooks[] = {&hook_nvrtcCreateProgram, &hook_nvrtcAddNameExpression, &hook_nvrtcCompileProgram, &hook_nvrtcDestroyProgram, NULL};
