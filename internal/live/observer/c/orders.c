/* Orders say which functions to replace. Each lists all that are to be, so an empty one swaps back. */
#include "observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct order {
	uint32_t number;
	char *text; /* holds the names of its swaps */
	struct swap *swaps;
	struct order *earlier;
};

static struct order *latest;

/* The lines are "swap MODULE NAME NEW_NAME IMAGE", each followed by its "shared BYTES" and "constant NAME NEW_NAME". */
static bool parse(struct order *order) {
	char *lines = order->text;
	for (char *line; (line = strsep(&lines, "\n")) && *line;) {
		char *word[5] = {0};
		size_t count = 0;
		while (count < COUNT(word) && (word[count] = strsep(&line, " "))) count++;
		if (count == 5 && !strcmp(word[0], "swap") && !strchr(word[4], '/')) {
			struct swap *swap = calloc(1, sizeof *swap);
			if (!swap) return false;
			swap->order = order->number, swap->module = (uint32_t)strtoul(word[1], NULL, 10);
			swap->name = word[2], swap->new_name = word[3], swap->image = word[4];
			swap->next = order->swaps, order->swaps = swap;
		} else if (count == 2 && !strcmp(word[0], "shared") && order->swaps) {
			order->swaps->has_shared = true, order->swaps->shared = (uint32_t)strtoul(word[1], NULL, 10);
		} else if (count == 3 && !strcmp(word[0], "constant") && order->swaps) {
			struct constant *constant = malloc(sizeof *constant);
			if (!constant) return false;
			*constant = (struct constant){word[1], word[2], order->swaps->constants};
			order->swaps->constants = constant;
		} else {
			return false;
		}
	}
	return true;
}

/* An order that cannot be read swaps nothing. */
static struct swap *swaps_of(uint32_t number) {
	if (!latest || latest->number != number) {
		char name[32];
		struct order *order = calloc(1, sizeof *order);
		if (!order) return NULL;
		snprintf(name, sizeof name, "order-%u", number);
		order->number = number, order->text = read_file(name), order->earlier = latest;
		if (!order->text || !parse(order)) order->swaps = NULL;
		latest = order;
	}
	return latest->swaps;
}

struct swap *swap_for(struct function *f) {
	if (!settings.live) return NULL;
	if (f->order != table->order) {
		pthread_mutex_lock(&lock);
		uint32_t number = table->order;
		struct swap *swap = swaps_of(number);
		while (swap && (swap->module != f->module->id || strcmp(swap->name, f->name))) swap = swap->next;
		f->swap = swap;
		f->order = number;
		pthread_mutex_unlock(&lock);
	}
	struct swap *swap = f->swap;
	return swap && !swap->refused ? swap : NULL;
}

void refuse_swap(struct function *f, struct swap *swap, const char *reason, int error) {
	if (atomic_exchange(&swap->refused, true)) return;
	struct event e = event_begin("refused");
	event_add(&e, ",\"function\":%u,\"order\":%u,\"error\":%d", f->id, swap->order, error);
	event_text(&e, "reason", reason);
	event_send(&e);
}
