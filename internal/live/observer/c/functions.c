/* The modules that the process has loaded, and the functions that it has launched from them. */
#include "observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct map_entry {
	const void *key;
	void *value;
	struct map_entry *next;
};

static struct map_entry **find(struct map *map, const void *key) {
	struct map_entry **entry = &map->buckets[(uintptr_t)key * 0x9e3779b97f4a7c15u >> 54];
	while (*entry && (*entry)->key != key) entry = &(*entry)->next;
	return entry;
}

void *map_get(struct map *map, const void *key) {
	struct map_entry *entry = *find(map, key);
	return entry ? entry->value : NULL;
}

void map_set(struct map *map, const void *key, void *value) {
	struct map_entry **at = find(map, key), *entry = *at;
	if (entry && !value) {
		*at = entry->next;
		free(entry);
	} else if (value && (entry || (entry = *at = calloc(1, sizeof *entry)))) {
		entry->key = key, entry->value = value;
	}
}

unsigned records;
static struct module *modules;
static uint32_t module_count, function_count;
/* Module 0 stands for those that were loaded in a way that the observer does not see. */
static struct module unseen;

uint32_t next_module_id(void) { return ++module_count; }

struct module *add_module(uint32_t id, struct event *described) {
	struct module *module = calloc(1, sizeof *module);
	event_add(described, ",\"module\":%u", id);
	event_text(described, "record", record_name());
	if (module) {
		*module = (struct module){.id = id, .line = described->broken ? NULL : strdup(described->text), .next = modules};
		modules = module;
	}
	event_send(described);
	return module;
}

void restart_functions(void) {
	records++, function_count = 0, unseen.functions = NULL;
	for (struct module *module = modules; module; module = module->next) {
		struct event e = {0};
		module->functions = NULL;
		if (!module->line) continue;
		event_add(&e, "%s", module->line);
		event_send(&e);
	}
}

struct function *function_in(struct module *module, const char *name, int capability) {
	if (!module) module = &unseen;
	for (struct function *f = module->functions; f; f = f->next) {
		if (!strcmp(f->name, name)) return f;
	}
	struct function *f = function_count < MAX_FUNCTIONS ? calloc(1, sizeof *f) : NULL;
	if (!f || !(f->name = strdup(name))) {
		free(f);
		table->lost = 1;
		return NULL;
	}
	f->id = function_count++, f->record = records, f->module = module, f->slot = &table->slots[f->id];
	f->owner = pthread_self();
	f->next = module->functions, module->functions = f;
	struct event e = event_begin("function");
	event_add(&e, ",\"function\":%u,\"module\":%u,\"capability\":%d", f->id, module->id, capability);
	event_text(&e, "name", name);
	event_send(&e);
	return f;
}

static bool has_shape(struct function *f, const struct shape *shape) {
	for (unsigned i = 0, count = f->shape_count; i < count; i++) {
		if (!memcmp(&f->shapes[i], shape, sizeof *shape)) return true;
	}
	return false;
}

bool note_shape(struct function *f, const struct shape *shape) {
	uint32_t words[COUNT(f->slot->shape)];
	memcpy(words, shape, sizeof words);
	bool changed = false;
	for (size_t i = 0; i < COUNT(words); i++) changed |= atomic_load_explicit(&f->slot->shape[i], memory_order_relaxed) != words[i];
	if (!changed) return false;
	for (size_t i = 0; i < COUNT(words); i++) atomic_store_explicit(&f->slot->shape[i], words[i], memory_order_relaxed);
	if (f->shape_count == MAX_SHAPES || has_shape(f, shape)) return false;
	pthread_mutex_lock(&lock);
	bool fresh = f->shape_count < MAX_SHAPES && !has_shape(f, shape);
	if (fresh) {
		f->shapes[f->shape_count] = *shape;
		f->shape_count++;
		struct event e = event_begin("shape");
		event_add(&e, ",\"function\":%u", f->id);
		event_shape(&e, shape);
		event_send(&e);
	}
	pthread_mutex_unlock(&lock);
	return fresh;
}

void count_launch(struct function *f, const struct swap *ran, int error) {
	struct slot *slot = f->slot;
	if (error) {
		slot->error = error;
		slot->failures++;
		return;
	}
	atomic_store_explicit(&slot->order, ran ? ran->order : 0, memory_order_relaxed);
	if (pthread_equal(f->owner, pthread_self())) atomic_store_explicit(&slot->launches_of_owner, slot->launches_of_owner + 1, memory_order_relaxed);
	else slot->launches_of_others++;
	if (ran) slot->swapped++;
}

const char *capture_wanted(struct function *f) {
	if (!settings.capture_limit) return NULL;
	pthread_mutex_lock(&lock);
	if (!f->capture_answer) {
		char name[32];
		snprintf(name, sizeof name, "answer-%u", f->id);
		if (!(f->capture_answer = await_file(name))) f->capture_answer = strdup("");
	}
	const char *answer = f->capture_answer;
	bool wanted = answer && !strncmp(answer, "capture\n", 8) && f->captures++ < MAX_CAPTURES;
	pthread_mutex_unlock(&lock);
	return wanted ? answer + 8 : NULL;
}

uint32_t next_capture_id(void) {
	static _Atomic uint32_t count;
	return ++count;
}

void refuse_capture(struct function *f, const char *reason, uint64_t size) {
	struct event e = event_begin("uncaptured");
	event_add(&e, ",\"function\":%u,\"size\":%llu", f->id, (unsigned long long)size);
	event_text(&e, "reason", reason);
	event_send(&e);
}
