/* A program reaches a GPU library by linking to it, or through dlsym. The observer exports the
 * hooked symbols for the first, and replaces dlsym for the second. */
#include "observer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef void *dlsym_function(void *, const char *);

/* A sanitizer's runtime calls dlsym before it can check anything. */
#define EARLY __attribute__((no_sanitize("address", "undefined", "thread")))

EARLY static dlsym_function *real_dlsym(void) {
	static void *_Atomic found;
	static const char *const versions[] = {"GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.34"};
	for (size_t i = 0; !found && i < COUNT(versions); i++) found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	return (dlsym_function *)found;
}

struct search {
	uintptr_t address;
	struct origin *origin;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *data) {
	(void)size;
	struct search *search = data;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t at = search->address - (object->dlpi_addr + segment->p_vaddr);
		if (segment->p_type == PT_LOAD && at < segment->p_filesz) {
			snprintf(search->origin->path, sizeof search->origin->path, "%s", object->dlpi_name);
			search->origin->offset = segment->p_offset + at;
			return 1;
		}
	}
	return 0;
}

/* dladdr would walk the symbols too, which takes milliseconds in a large library. */
bool origin_of(const void *address, struct origin *origin) {
	struct search search = {(uintptr_t)address, origin};
	if (!dl_iterate_phdr(visit_object, &search)) return false;
	if (!origin->path[0]) {
		ssize_t size = readlink("/proc/self/exe", origin->path, sizeof origin->path - 1);
		origin->path[size < 0 ? 0 : size] = 0;
	}
	return true;
}

static bool is_ours(const void *address) {
	struct origin theirs, ours;
	return origin_of(address, &theirs) && origin_of((void *)is_ours, &ours) && !strcmp(theirs.path, ours.path);
}

static void *symbol_from(const char *path, const char *symbol) {
	void *object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *found = NULL;
	if (object) {
		found = real_dlsym()(object, symbol);
		dlclose(object);
	}
	return found && !is_ours(found) ? found : NULL;
}

void *next_symbol(const char *symbol, const void *caller) {
	struct origin origin;
	void *found = origin_of(caller, &origin) ? symbol_from(origin.path, symbol) : NULL;
	return found ? found : real_dlsym()(RTLD_NEXT, symbol);
}

static bool has_prefix(const char *path, const char *prefix) {
	const char *slash = strrchr(path, '/');
	return !strncmp(slash ? slash + 1 : path, prefix, strlen(prefix));
}

struct named {
	const char *prefix;
	char path[4096];
};

static int visit_named(struct dl_phdr_info *object, size_t size, void *data) {
	(void)size;
	struct named *named = data;
	if (!has_prefix(object->dlpi_name, named->prefix)) return 0;
	snprintf(named->path, sizeof named->path, "%s", object->dlpi_name);
	return 1;
}

/* Keeps the library loaded for good, since hooks hold its addresses. */
static void adopt(struct hook *hook, void *real) {
	struct origin origin;
	struct named named = {.prefix = hook->library->prefix};
	if (!origin_of(real, &origin)) origin.path[0] = 0;
	bool wrapped = !has_prefix(origin.path, named.prefix) && dl_iterate_phdr(visit_named, &named);
	void *handle = dlopen(wrapped ? named.path : origin.path, RTLD_LAZY | RTLD_NOLOAD), *none = NULL;
	atomic_compare_exchange_strong(&hook->library->handle, &none, handle);
	none = NULL;
	atomic_compare_exchange_strong(&hook->real, &none, real);
}

void *bind_hook(struct hook *hook, const void *caller) {
	/* The caller may be unknown, after a tail call. */
	struct named named = {.prefix = hook->library->prefix};
	void *real = real_dlsym()(RTLD_NEXT, hook->symbol);
	if (!real) real = next_symbol(hook->symbol, caller);
	if (!real && dl_iterate_phdr(visit_named, &named)) real = symbol_from(named.path, hook->symbol);
	if (!real) { /* Without the observer, the dynamic linker would have ended the program like this. */
		dprintf(STDERR_FILENO, "symbol lookup error: undefined symbol: %s\n", hook->symbol);
		_exit(127);
	}
	adopt(hook, real);
	return hook->real;
}

void *library_symbol(struct library *library, const char *symbol) {
	void *handle = library->handle;
	return handle ? real_dlsym()(handle, symbol) : NULL;
}

static struct hook *hook_named(const char *symbol) {
	struct hook *const *lists[] = {cuda_hooks, graph_hooks, nvrtc_hooks, opencl_hooks};
	for (size_t i = 0; i < COUNT(lists); i++) {
		for (struct hook *const *hook = lists[i]; *hook; hook++) {
			if (!strcmp((*hook)->symbol, symbol)) return *hook;
		}
	}
	return NULL;
}

static void *hooked_dlsym(void *handle, const char *symbol) {
	struct hook *hook = hook_named(symbol);
	struct origin origin;
	void *real = real_dlsym()(handle, symbol);
	/* A program that probes for the library must not find the observer instead. */
	if (real && is_ours(real)) real = next_symbol(symbol, __builtin_return_address(0));
	if (!real) return NULL;
	if (origin_of(real, &origin) && has_prefix(origin.path, hook->library->prefix)) {
		adopt(hook, real);
		/* A second copy of the library, of another version, goes unobserved. */
		if (hook->real == real || library_symbol(hook->library, symbol) == real) real = hook->entry;
	}
	dlerror();
	return real;
}

/* Returns the function that is to answer a call of dlsym. */
EARLY __attribute__((used)) dlsym_function *route_dlsym(void *handle, const char *symbol);
EARLY dlsym_function *route_dlsym(void *handle, const char *symbol) {
	bool may_be_hooked = (symbol[0] == 'c' && (symbol[1] == 'u' || symbol[1] == 'l')) || (symbol[0] == 'n' && symbol[1] == 'v');
	return handle != RTLD_NEXT && may_be_hooked && hook_named(symbol) ? hooked_dlsym : real_dlsym();
}

/* The real dlsym looks at its return address, so it has to be reached by a jump, which C cannot promise. */
__asm__(".pushsection .text\n.globl dlsym\n.type dlsym, %function\n.p2align 4\ndlsym:\n"
#if defined(__x86_64__)
        "endbr64\npush %rdi\npush %rsi\npush %rdx\ncall route_dlsym\npop %rdx\npop %rsi\npop %rdi\njmp *%rax\n"
#elif defined(__aarch64__)
        "hint 34\nstp x29, x30, [sp, -32]!\nstp x0, x1, [sp, 16]\nbl route_dlsym\nmov x16, x0\n"
        "ldp x0, x1, [sp, 16]\nldp x29, x30, [sp], 32\nbr x16\n"
#else
#error "the observer needs x86-64 or arm64"
#endif
        ".size dlsym, . - dlsym\n.popsection\n");
