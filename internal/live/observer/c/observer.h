/* The observer is preloaded into every process under `kdev run`. It does nothing until the process
 * calls a GPU library. It then writes the record that package journal describes, and obeys the
 * orders that it finds there.
 *
 * Invariants:
 *   - A fault of its own (no folder, no space, no memory) turns observing off. The call goes through.
 *   - It starts no thread, installs no signal handler, and prints nothing.
 *   - Modules, functions and orders are never freed, so a launch reads them without a lock. */
#ifndef KDEV_OBSERVER_H
#define KDEV_OBSERVER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* hooks.c: how calls reach the observer, and go on to the real library. */

struct library {
	const char *prefix; /* of its file's name */
	void *_Atomic handle;
};

struct hook {
	const char *symbol;
	void *entry;
	struct library *library;
	void *_Atomic real;
	/* How cuGetProcAddress knows the symbol. */
	const char *base;
	int version;
	bool per_thread;
};

/* Each list ends with NULL. */
extern struct hook *const cuda_hooks[], *const graph_hooks[], *const nvrtc_hooks[], *const opencl_hooks[];

/* Returns the definition that the code at caller would be bound to without the observer, or NULL. */
void *next_symbol(const char *symbol, const void *caller);
void *bind_hook(struct hook *hook, const void *caller);
/* Returns a function of a library whose hooks have been called, or NULL. */
void *library_symbol(struct library *library, const char *symbol);

static inline void *real_of(struct hook *hook, const void *caller) {
	void *real = atomic_load_explicit(&hook->real, memory_order_acquire);
	return real ? real : bind_hook(hook, caller);
}

/* Inside the hook for name, the real function. */
#define REAL(name) ((__typeof__(&name))real_of(&hook_##name, __builtin_return_address(0)))

/* Calls a library's function by its declared type. It gives `missing` where the library lacks it. */
#define CALL(library, missing, name, ...) ({ \
	static void *_Atomic found_; \
	if (!found_) found_ = library_symbol(&library, #name); \
	found_ ? ((__typeof__(&name))found_)(__VA_ARGS__) : (missing); \
})

struct origin {
	char path[4096];
	uint64_t offset;
};

/* Reports whether an address lies in a loaded program or library, and where in its file. */
bool origin_of(const void *address, struct origin *origin);

/* record.c: the files of this process. */

struct shape {
	uint32_t grid[3], block[3], shared;
};

/* A function's counters, as they lie in the file "table". */
struct slot {
	/* A locked addition waits for the driver's writes to the GPU. So the function's first thread
	 * has a count of its own, which it adds to plainly. */
	_Atomic uint64_t launches_of_owner, launches_of_others;
	_Atomic uint32_t failures;
	_Atomic int32_t error;
	_Atomic uint32_t graphs; /* instantiated graphs that hold it */
	_Atomic uint32_t order;  /* that gave the code of its last launch; 0 for the program's own */
	_Atomic uint32_t shape[7];
	_Atomic uint32_t swapped;
};

enum { FORMAT = 1, MAX_FUNCTIONS = 8191 };

struct table {
	uint32_t format;
	_Atomic uint32_t order; /* written by kdev: the number of the order in force */
	_Atomic uint32_t lost;  /* something went unrecorded */
	uint32_t unused[13];
	struct slot slots[MAX_FUNCTIONS];
};

struct settings {
	bool live;
	uint64_t capture_limit; /* 0: no captures */
};

/* The lock guards all that is not atomic. table is NULL until observing() has succeeded. */
extern pthread_mutex_t lock;
extern struct table *_Atomic table;
extern struct settings settings;

/* Reports whether this process has a record, and makes it the first time. Call it without the lock. */
bool observing(void);
const char *record_name(void);
bool is_installed(const char *path);
bool write_file(const char *name, const void *data, size_t size);
bool append_file(const char *name, const void *data, size_t size);
void remove_file(const char *name);
/* These return text that ends in a zero, which the caller frees, or NULL. */
char *read_path(const char *path, size_t *size);
char *read_file(const char *name);
char *await_file(const char *name);

/* An event is one line of JSON. */
struct event {
	char *text;
	size_t size, room;
	bool broken;
};

struct event event_begin(const char *kind);
void event_add(struct event *e, const char *format, ...) __attribute__((format(printf, 2, 3)));
void event_string(struct event *e, const char *text, size_t size);
void event_text(struct event *e, const char *key, const char *text);
void event_hex(struct event *e, const void *data, size_t size);
void event_shape(struct event *e, const struct shape *shape);
void event_folder(struct event *e);
void event_send(struct event *e);

/* functions.c: what was loaded and launched. */

struct module {
	uint32_t id;
	char *line; /* its event, which the child of a fork sends again */
	struct function *functions;
	struct module *next;
};

enum { MAX_SHAPES = 8, MAX_CAPTURES = 3 };

struct function {
	uint32_t id;
	unsigned record; /* see records */
	struct module *module;
	char *name;
	struct slot *slot;
	pthread_t owner;
	struct function *next;

	_Atomic uint32_t order; /* that swap was looked up in */
	struct swap *_Atomic swap;
	struct replacement *replacements; /* CUDA's, one for each context */

	struct shape shapes[MAX_SHAPES];
	_Atomic unsigned shape_count;
	unsigned captures;
	char *capture_answer;
};

/* A map from handles to pointers. It needs the lock. */
struct map {
	struct map_entry *buckets[1024];
};

void *map_get(struct map *map, const void *key);
void map_set(struct map *map, const void *key, void *value);

/* How many records this process and its ancestors have begun. */
extern unsigned records;

/* These need the lock, and return NULL when there is no room. */
uint32_t next_module_id(void);
struct module *add_module(uint32_t id, struct event *described);
struct function *function_in(struct module *module, const char *name, int capability);
void restart_functions(void);

/* Reports whether a launch has a shape that the function has not had. */
bool note_shape(struct function *f, const struct shape *shape);
void count_launch(struct function *f, const struct swap *ran, int error);
/* Returns the names of the variables to capture with a launch, one a line, or NULL if kdev wants no capture. */
const char *capture_wanted(struct function *f);
uint32_t next_capture_id(void);
void refuse_capture(struct function *f, const char *reason, uint64_t size);

/* orders.c: the code that kdev wants launched instead. */

struct constant {
	const char *old_name, *new_name;
	struct constant *next;
};

struct swap {
	uint32_t order, module;
	const char *name, *new_name, *image;
	struct constant *constants;
	bool has_shared; /* the new code takes this much dynamic shared memory, whatever the host passes */
	uint32_t shared;
	_Atomic bool refused;
	struct swap *next;
};

/* Returns what is to run in place of f, or NULL. Call it without the lock. */
struct swap *swap_for(struct function *f);
void refuse_swap(struct function *f, struct swap *swap, const char *reason, int error);

/* Each back end forgets its handles in the child of a fork. */
void restart_cuda(void);
void restart_graphs(void);

#endif
